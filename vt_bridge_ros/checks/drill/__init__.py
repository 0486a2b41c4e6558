"""`vt-bridge drill`: inject faults into a simulated robot, and judge by its true state whether the guard was safe.

The live drill runs real processes over DDS, and injects each fault at one chosen load. `live` runs it, `live_faults`
lists its faults, `stage` starts its graph, and `harness` drives that.

The sweep runs in one process, and injects faults at random moments of any task. `sweep` draws the cases, `cases` runs
one, `monitors` watches its physics, and `scenes` are tasks made for it.

`scoring` judges the responses of both.
"""
