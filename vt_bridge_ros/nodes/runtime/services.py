"""Every service of the graph. Each responds with `success` and `message`."""

from typing import Any, NamedTuple

from std_srvs.srv import Trigger
from vt_bridge import srv

NAMESPACE = "vt_bridge"


class Service(NamedTuple):
    """A service: the short name of the node that offers it, its full name, and its rclpy class."""

    node: str
    name: str
    kind: Any


FOLLOW = Service("guard", "/vt_bridge/guard/follow", srv.Follow)
HOLD = Service("guard", "/vt_bridge/guard/hold", Trigger)
HOME = Service("guard", "/vt_bridge/guard/home", Trigger)
STOP = Service("guard", "/vt_bridge/guard/stop", Trigger)
RESET = Service("guard", "/vt_bridge/guard/reset", Trigger)
GUIDE = Service("guard", "/vt_bridge/guard/guide", Trigger)
TARE = Service("guard", "/vt_bridge/guard/tare", srv.Tare)
GRIP = Service("guard", "/vt_bridge/guard/grip", srv.Grip)
RECOVER = Service("driver", "/vt_bridge/driver/recover", Trigger)
START_RECORDING = Service("recorder", "/vt_bridge/recorder/start", srv.StartRecording)
STOP_RECORDING = Service("recorder", "/vt_bridge/recorder/stop", srv.StopRecording)
RESET_SCENE = Service("sim", "/sim/reset", srv.ResetScene)
INJECT_FAULT = Service("sim", "/sim/fault", srv.InjectFault)
PUSH = Service("sim", "/sim/push", srv.Push)
ZERO_UR_SENSOR = Service("sim", "/io_and_status_controller/zero_ftsensor", Trigger)

ALL = tuple(value for value in list(globals().values()) if isinstance(value, Service))
