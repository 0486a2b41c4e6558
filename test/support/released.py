"""Feeding a corrector one stored episode. The releases' own outputs in test/released were made by this function."""

import numpy as np
import safetensors.numpy

SAMPLES_PER_STEP = 2


def offsets(corrector, residuals, sample_type):
    """Return the whole offset after each sample. The plans are the executed poses, 30 rows of each."""
    stored = safetensors.numpy.load_file(min(residuals.glob("*.safetensors")))
    loads, executed, length = stored["load"], stored["executed"], corrector.window_length
    padded, rows = np.pad(loads, ((length - 1, 0), (0, 0))), []
    corrector.begin_episode()
    for frame in range(len(loads)):
        if frame % 30 == 0:
            corrector.begin_chunk(executed.take(frame + np.arange(50), axis=0, mode="clip"))
        residual = corrector.correct(padded[frame : frame + length], frame % 30)
        for _ in range(SAMPLES_PER_STEP):
            sample = sample_type(1 / 60, loads[frame], executed[max(frame - 1, 0)], executed[frame])
            refinement = corrector.refine(sample)
            rows.append(residual if refinement is None else residual + refinement)
    return np.array(rows)
