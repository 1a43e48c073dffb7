"""Finding, installing and running Quarto. Nothing heavy is imported here."""

from tablesurvey.reports.quarto.program import Quarto, locate
from tablesurvey.reports.quarto.standby import QuartoFailed, Standby

__all__ = ["Quarto", "QuartoFailed", "Standby", "locate"]
