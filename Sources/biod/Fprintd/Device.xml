<node>
  <interface name="net.reactivated.Fprint.Device">
    <method name="ListEnrolledFingers">
      <arg name="username" type="s"/><arg name="enrolled_fingers" type="as" direction="out"/>
    </method>
    <method name="Claim"><arg name="username" type="s"/></method>
    <method name="Release"/>
    <method name="VerifyStart"><arg name="finger_name" type="s"/></method>
    <method name="VerifyStop"/>
    <method name="EnrollStart"><arg name="finger_name" type="s"/></method>
    <method name="EnrollStop"/>
    <method name="DeleteEnrolledFinger"><arg name="finger_name" type="s"/></method>
    <method name="DeleteEnrolledFingers2"/>
    <method name="DeleteEnrolledFingers"><arg name="username" type="s"/></method>
    <signal name="VerifyFingerSelected"><arg name="finger_name" type="s"/></signal>
    <signal name="VerifyStatus"><arg name="result" type="s"/><arg name="done" type="b"/></signal>
    <signal name="EnrollStatus"><arg name="result" type="s"/><arg name="done" type="b"/></signal>
    <property name="name" type="s" access="read"/>
    <property name="num-enroll-stages" type="i" access="read"/>
    <property name="scan-type" type="s" access="read"/>
    <property name="finger-present" type="b" access="read"/>
    <property name="finger-needed" type="b" access="read"/>
  </interface>
</node>
