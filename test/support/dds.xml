<?xml version="1.0" encoding="UTF-8"?>
<!-- Two of Fast DDS's defaults lose a race on a loaded machine. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <!-- A node whose first announcements are missed is found only at its next one, 3 s later. -->
  <participant profile_name="participant" is_default_profile="true">
    <rtps>
      <builtin>
        <discovery_config>
          <leaseAnnouncement><sec>0</sec><nanosec>500000000</nanosec></leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
  <!-- A server drops its reply if it has not discovered the new client within 0.1 s. -->
  <data_writer profile_name="service">
    <qos>
      <reliability><max_blocking_time><sec>5</sec></max_blocking_time></reliability>
    </qos>
    <historyMemoryPolicy>PREALLOCATED_WITH_REALLOC</historyMemoryPolicy>
  </data_writer>
</profiles>
