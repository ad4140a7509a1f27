"""The offline half of Arenawatch: fitting, calibration, simulation, evaluation and reports."""
