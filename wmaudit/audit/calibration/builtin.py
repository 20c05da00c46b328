"""Every calibration, the weakest first."""

from wmaudit.audit.attacks.columns import Columns
from wmaudit.audit.calibration.base import Given
from wmaudit.audit.calibration.blind import BLIND
from wmaudit.audit.calibration.references import LIRA, REFERENCE

CALIBRATIONS = (BLIND, REFERENCE, LIRA)


def calibrate(given: Given) -> Columns:
    return {
        column._replace(calibration=each.name): values
        for each in CALIBRATIONS
        for column, values in each.calibrate(given).items()
    }
