"""`vt-bridge latency`'s figures as text."""

from vt_bridge_ros.latency.measuring import ON_TIME, Figures

STEPS = {
    "ours": "Streaming, one token",
    "onnxruntime": "ONNX Runtime, whole window",
    "torch_eager": "PyTorch eager, whole window",
}


def format_figures(figures: Figures) -> str:
    """Return two tables of times, some further figures, and the verdict."""
    rate = figures["rate_hz"]
    on_time = figures["within_two_periods"]
    memory = figures["memory_mb"]
    trips = {
        "ours": f"Adapter and guard, {figures['method']}",
        "force_servo": "Adapter and guard, force-servo",
        "stock_echo": "A stock node that only echoes",
    }
    lines = [
        *_table(f"One step, {figures['parameters']:,} parameters", STEPS, figures["step_us"]),
        *_table(f"Wrench to target at {rate} Hz", trips, figures["round_trip_us"]),
        f"Within two periods: {on_time['ours']:.3%} of ticks, and {on_time['empty_loop']:.3%} of an empty loop's.",
    ]
    if chunk := figures["chunk_us"]:
        lines.append(f"The slowest tick after any new chunk takes {chunk['max']:.0f} us.")
    lines.append(f"The adapter is ready in {figures['ready_s']:.1f} s.")
    lines += [
        f"The {node} holds {first:.0f} MB at first and {last:.0f} at last." for node, (first, last) in memory.items()
    ]
    if (lost := figures["lost_by_recorder"]) is not None:
        lines.append(f"The recorder lost {sum(lost.values())} messages.")
    return "\n".join([*lines, "", _verdict(figures)])


def _table(title: str, names: dict[str, str], times: Figures) -> list[str]:
    rows = [
        f"  {name:40}{times[key]['p50']:8.0f}{times[key]['p99']:8.0f}" for key, name in names.items() if key in times
    ]
    return [f"{title + ', us':42}{'p50':>8}{'p99':>8}", *rows, ""]


def _verdict(figures: Figures) -> str:
    rate = figures["rate_hz"]
    if figures["holds"]:
        return f"This computer holds {rate} Hz."
    remedy = "lower state_rate, or end other programs"
    if not figures["priority"]:
        remedy = "allow real-time priority (docs/latency.md), or " + remedy
    elif figures["within_two_periods"]["empty_loop"] < ON_TIME:
        remedy = "even an empty loop misses it, so use a real-time kernel and no virtual machine, or " + remedy
    return f"This computer does NOT hold {rate} Hz, which takes {ON_TIME:.1%} of ticks on time: {remedy}."
