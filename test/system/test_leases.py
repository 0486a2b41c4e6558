from xml.etree import ElementTree

import pytest

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.system.leases import GUARD, cyclone_with_durations, with_durations

LAB = """<dds xmlns="http://www.eprosima.com"><profiles><participant profile_name="lab" is_default_profile="true"><rtps>
<useBuiltinTransports>false</useBuiltinTransports>
<builtin><discovery_config><leaseDuration><sec>60</sec></leaseDuration></discovery_config></builtin>
</rtps></participant></profiles></dds>"""


def test_the_guards_lease_is_short_and_a_labs_other_settings_stay(tmp_path):
    (tmp_path / "lab.xml").write_text(LAB)
    own, none = (ElementTree.fromstring(with_durations(path, GUARD)) for path in (str(tmp_path / "lab.xml"), None))
    assert [[each.text for each in root.findall(".//leaseDuration/sec")] for root in (own, none)] == [["1"], ["1"]]
    assert own.findtext(".//useBuiltinTransports") == "false"
    (tmp_path / "lab.xml").write_text(LAB[:50])
    with pytest.raises(UserError, match="is not XML"):
        with_durations(str(tmp_path / "lab.xml"), GUARD)


def test_cyclone_gets_the_lease_after_the_labs_own_settings():
    ours = "<Discovery><SPDPInterval>250 ms</><LeaseDuration>1000 ms</></Discovery>"
    assert cyclone_with_durations(None, GUARD) == ours
    assert cyclone_with_durations("file:///lab.xml", GUARD) == f"file:///lab.xml,{ours}"
