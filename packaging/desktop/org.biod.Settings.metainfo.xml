<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>org.biod.Settings</id>
  <name>Fingers and Keys</name>
  <summary>Approve requests by finger, and manage your keys</summary>
  <description>
    <p>
      When ssh, git or an app asks biod for a key or a secret, a dialog says who is asking and why. It takes your
      finger, passcode or password.
    </p>
    <p>The settings window enrols fingers, and manages the passcode, keys, secrets, history and the backup.</p>
  </description>
  <translation type="gettext">biod</translation>
  <metadata_license>MIT</metadata_license>
  <project_license>MIT</project_license>
  <developer_name>The biod authors</developer_name>
  <launchable type="desktop-id">org.biod.Settings.desktop</launchable>
  <provides>
    <binary>biod-desktop</binary>
  </provides>
  <supports>
    <control>keyboard</control>
    <control>pointing</control>
    <control>touch</control>
  </supports>
  <content_rating type="oars-1.1"/>
  <releases>
    <release version="0.2.0" date="2027-01-02"/>
  </releases>
</component>
