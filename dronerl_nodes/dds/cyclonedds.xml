<?xml version="1.0" encoding="UTF-8"?>
<!-- Cyclone DDS on the loopback interface alone. -->
<CycloneDDS xmlns="https://cdds.io/config">
  <Domain Id="any">
    <General>
      <Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces>
      <AllowMulticast>false</AllowMulticast>
      <MaxMessageSize>65000B</MaxMessageSize>
    </General>
    <Discovery>
      <ParticipantIndex>auto</ParticipantIndex>
      <MaxAutoParticipantIndex>32</MaxAutoParticipantIndex>
      <Peers><Peer Address="127.0.0.1"/></Peers>
    </Discovery>
    <Internal>
      <SocketReceiveBufferSize max="4MiB"/>
    </Internal>
  </Domain>
</CycloneDDS>
