<node>
  <interface name="net.reactivated.Fprint.Manager">
    <method name="GetDevices"><arg name="devices" type="ao" direction="out"/></method>
    <method name="GetDefaultDevice"><arg name="device" type="o" direction="out"/></method>
  </interface>
</node>
