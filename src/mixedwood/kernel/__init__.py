"""The compiled forest: growing trees and counting their votes. Nothing here checks its input."""
