<?xml version="1.0" encoding="UTF-8"?>
<!-- For every process of a simulation. Discovery on localhost alone still answers a computer that
     names this one in its ROS_STATIC_PEERS. -->
<profiles xmlns="http://www.eprosima.com">
  <participant profile_name="vt_bridge_simulation" is_default_profile="true">
    <rtps>
      <builtin>
        <discovery_config>
          <ignoreParticipantFlags>FILTER_DIFFERENT_HOST</ignoreParticipantFlags>
          <!-- A newcomer often learns of a node only by its next announcement, which by default takes 3 s. -->
          <leaseAnnouncement><sec>0</sec><nanosec>250000000</nanosec></leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
