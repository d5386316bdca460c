<clickhouse>
  <!-- Without this, changeable_in_readonly in users.xml has no effect. -->
  <access_control_improvements>
    <settings_constraints_replace_previous>true</settings_constraints_replace_previous>
  </access_control_improvements>
  <!-- The image logs at trace level. -->
  <logger><level>warning</level></logger>
  <!-- The image keeps its system logs for ever. This one can hold a message id that explain was asked about. -->
  <query_log><ttl>event_date + INTERVAL 3 DAY DELETE</ttl></query_log>
  <!-- Nothing reads these, and they grow by gigabytes. -->
  <asynchronous_insert_log remove="1"/>
  <asynchronous_metric_log remove="1"/>
  <background_schedule_pool_log remove="1"/>
  <error_log remove="1"/>
  <metric_log remove="1"/>
  <opentelemetry_span_log remove="1"/>
  <part_log remove="1"/>
  <processors_profile_log remove="1"/>
  <query_metric_log remove="1"/>
  <query_thread_log remove="1"/>
  <query_views_log remove="1"/>
  <text_log remove="1"/>
  <trace_log remove="1"/>
</clickhouse>
