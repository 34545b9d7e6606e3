<?xml version="1.0" encoding="UTF-8"?>
<component>
  <id>org.biod.biod</id>
  <name>biod</name>
  <summary>Log in by finger, passcode or password</summary>
  <description>
    <p>A fingerprint daemon and PAM module that desktops and lock screens use in place of fprintd.</p>
  </description>
  <metadata_license>MIT</metadata_license>
  <project_license>MIT</project_license>
  <provides>
    <binary>biodctl</binary>
    <!-- The readers in the udev rules, so that software centres can suggest biod for them. -->
  </provides>
  <releases>
    <release version="0.2.0" date="2027-01-02"/>
  </releases>
</component>
