"""The LeRobot dataset that trains a backbone, and the residual dataset that trains a corrector."""
