"""`vt-bridge latency` measures what it says. How fast this computer is, is for the command to say."""

import json

from support.commands import succeed

from vt_bridge_ros.latency.text import format_figures


def test_it_times_the_real_nodes_beside_their_baselines_on_a_domain_of_its_own():
    figures = json.loads(
        succeed("latency", "--json", "--record", "--seconds", 1.5, "--rate", 250, "--profile", "ur5e_sim")
    )
    assert figures["parameters"] == 975_246
    assert ({*figures["step_us"]}, {*figures["round_trip_us"]}) == (
        {"ours", "torch_eager", "onnxruntime"},
        {"ours", "stock_echo"},
    )
    for times in (*figures["step_us"].values(), *figures["round_trip_us"].values()):
        assert 0 < times["p50"] <= times["p99"] <= times["max"]
    assert {*figures["memory_mb"]} == {"adapter", "guard", "recorder"}
    assert figures["holds"] == (figures["within_two_periods"]["ours"] >= 0.999)
    assert format_figures(figures | {"holds": True}).endswith("This computer holds 250 Hz.")
    assert "allow real-time priority" in format_figures(figures | {"holds": False, "priority": 0})
