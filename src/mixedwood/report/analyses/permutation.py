"""The permutation test's table."""

from mixedwood.report.analyses import AnalysisSection, Problems, Results
from mixedwood.report.tables.methods import of_all_problems
from mixedwood.study.study import Study


def show(study: Study, results: Results, problems: Problems, notice: str) -> AnalysisSection:
    """Each problem has its table already, since the verdicts rest on it."""
    tables = {name: problem.assessment.permutations for name, problem in problems.items()}
    return AnalysisSection(of_all_problems(tables), None, "Does it beat shuffled labels?", {})
