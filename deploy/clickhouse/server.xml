<clickhouse>
  <!-- Without this, changeable_in_readonly in users.xml has no effect. -->
  <access_control_improvements>
    <settings_constraints_replace_previous>true</settings_constraints_replace_previous>
  </access_control_improvements>
  <!-- The image logs at trace level. -->
  <logger><level>warning</level></logger>
</clickhouse>
