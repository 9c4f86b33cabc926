"""A forest written for reading: brute force, exact fractions, and no code in common with the kernel."""

from collections import Counter
from fractions import Fraction
from itertools import pairwise
from math import isqrt


def splitmix(key, number):
    bits = (int(key) + (number + 1) * 0x9E3779B97F4A7C15) % 2**64
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return bits ^ bits >> 31


def below(key, number, limit):
    return (splitmix(key, number) >> 24) * limit >> 40


def bag_of(tree_key, cases, size):
    return [cases[below(splitmix(tree_key, -1), number, len(cases))] for number in range(size)]


def impurity(labels):
    """Gini's index, times the number of cases."""
    return len(labels) - Fraction(sum(count**2 for count in Counter(labels).values()), len(labels))


def splits(features, labels, bag, feature):
    for lower, upper in pairwise(sorted({features[case][feature] for case in bag})):
        middle = float((Fraction(lower) + Fraction(upper)) / 2)
        threshold = middle if middle < upper else lower
        left = [case for case in bag if features[case][feature] <= threshold]
        right = [case for case in bag if features[case][feature] > threshold]
        cost = sum(impurity([labels[case] for case in side]) for side in (left, right))
        yield cost, feature, threshold, left, right


def majority(labels, classes, key):
    winner, tied = 0, 1
    for label in range(1, classes):
        if labels.count(label) > labels.count(winner):
            winner, tied = label, 1
        elif labels.count(label) == labels.count(winner):
            tied += 1
            winner = label if below(key, -tied, tied) == 0 else winner
    return winner


def grow(features, labels, classes, bag, tree_key):
    """Nodes, level by level: a class, or (feature, threshold, left child)."""
    order, bags, nodes = list(range(len(features[0]))), [bag], []
    for number, bag in enumerate(bags):
        key, found = splitmix(tree_key, number), []
        for drawn in range(len(order) if len({labels[case] for case in bag}) > 1 else 0):
            if found and drawn >= isqrt(len(order)):
                break
            other = drawn + below(key, drawn, len(order) - drawn)
            order[drawn], order[other] = order[other], order[drawn]
            found += splits(features, labels, bag, order[drawn])
        if found:
            _, feature, threshold, left, right = min(found, key=lambda split: split[0])
            nodes.append((feature, threshold, len(bags)))
            bags += [left, right]
        else:
            nodes.append(majority([labels[case] for case in bag], classes, key))
    return nodes


def classify(nodes, values):
    node = nodes[0]
    while isinstance(node, tuple):
        feature, threshold, left = node
        node = nodes[left + (values[feature] > threshold)]
    return node
