"""The guard's short DDS lease, added to whatever settings the user already has."""

from xml.etree import ElementTree

import pytest

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.system.leases import GUARD, cyclone_with_durations, fast_dds_with_durations

LAB = """<dds xmlns="http://www.eprosima.com"><profiles><participant profile_name="lab" is_default_profile="true"><rtps>
<useBuiltinTransports>false</useBuiltinTransports>
<builtin><discovery_config><leaseDuration><sec>60</sec></leaseDuration></discovery_config></builtin>
</rtps></participant></profiles></dds>"""


def test_the_guards_lease_is_short_and_a_labs_other_settings_stay(tmp_path):
    (tmp_path / "lab.xml").write_text(LAB)
    with_lab_file = ElementTree.fromstring(fast_dds_with_durations(str(tmp_path / "lab.xml"), GUARD))
    without_file = ElementTree.fromstring(fast_dds_with_durations(None, GUARD))
    for root in (with_lab_file, without_file):
        assert [element.text for element in root.findall(".//leaseDuration/sec")] == ["1"]
    assert with_lab_file.findtext(".//useBuiltinTransports") == "false"
    (tmp_path / "lab.xml").write_text(LAB[:50])
    with pytest.raises(UserError, match="is not XML"):
        fast_dds_with_durations(str(tmp_path / "lab.xml"), GUARD)


def test_cyclone_gets_the_lease_after_the_labs_own_settings():
    ours = "<Discovery><SPDPInterval>250 ms</><LeaseDuration>1000 ms</></Discovery>"
    assert cyclone_with_durations(None, GUARD) == ours
    assert cyclone_with_durations("file:///lab.xml", GUARD) == f"file:///lab.xml,{ours}"
