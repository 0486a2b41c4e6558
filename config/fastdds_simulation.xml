<?xml version="1.0" encoding="UTF-8"?>
<!-- The Fast DDS settings of every process of a simulation. They ignore other computers, because discovery
     that is limited to localhost still answers a computer that names this one in its ROS_STATIC_PEERS. -->
<profiles xmlns="http://www.eprosima.com">
  <participant profile_name="vt_bridge_simulation" is_default_profile="true">
    <rtps>
      <builtin>
        <discovery_config>
          <ignoreParticipantFlags>FILTER_DIFFERENT_HOST</ignoreParticipantFlags>
          <!-- A new process often discovers a node only by its next announcement, which by default takes 3 s. -->
          <leaseAnnouncement><sec>0</sec><nanosec>250000000</nanosec></leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
  <!-- Over shared memory, a subscriber that dies or freezes with its lock held blocks each publisher for 1 s. -->
  <data_reader profile_name="vt_bridge_reader" is_default_profile="true">
    <unicastLocatorList><locator><udpv4><address>127.0.0.1</address></udpv4></locator></unicastLocatorList>
  </data_reader>
  <data_writer profile_name="vt_bridge_writer" is_default_profile="true">
    <unicastLocatorList><locator><udpv4><address>127.0.0.1</address></udpv4></locator></unicastLocatorList>
  </data_writer>
  <!-- ROS gives this reader a port of its own, which Fast DDS does not allow beside a locator. -->
  <data_reader profile_name="ros_discovery_info"/>
  <!-- Images keep to shared memory, since they would overflow a socket. -->
  <data_reader profile_name="/camera/scene/color/image_raw"/>
  <data_reader profile_name="/camera/wrist/color/image_raw"/>
</profiles>
