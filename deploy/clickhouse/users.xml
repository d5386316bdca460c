<clickhouse>
  <profiles>
    <reader>
      <readonly>1</readonly>
      <max_execution_time>60</max_execution_time>
      <max_memory_usage>2000000000</max_memory_usage>
      <constraints>
        <!-- The plugin's driver sets this on every query, a few seconds above the datasource's timeout. -->
        <max_execution_time><min>1</min><max>120</max><changeable_in_readonly/></max_execution_time>
      </constraints>
    </reader>
  </profiles>
  <users>
    <pipeline>
      <password from_env="PIPELINE_PASSWORD"/>
      <networks><ip>::/0</ip></networks>
      <profile>default</profile>
      <grants>
        <query>GRANT ALL ON capwatch.*</query>
        <query>GRANT TABLE ENGINE ON MergeTree, TABLE ENGINE ON ReplacingMergeTree, TABLE ENGINE ON AggregatingMergeTree</query>
      </grants>
    </pipeline>
    <!-- Anyone who can open a dashboard can run any SQL as this user, so it sees nothing about a person.
         A view needs a grant on the tables behind it too. -->
    <grafana>
      <password from_env="READER_PASSWORD"/>
      <networks><ip>::/0</ip></networks>
      <profile>reader</profile>
      <grants>
        <query>GRANT SELECT ON capwatch.counts_between</query>
        <query>GRANT SELECT ON capwatch.counts_10s</query>
        <query>GRANT SELECT ON capwatch.counts_hourly</query>
        <query>GRANT SELECT ON capwatch.rates</query>
        <query>GRANT SELECT ON capwatch.windows</query>
        <query>GRANT SELECT ON capwatch.windows_hourly</query>
        <query>GRANT SELECT ON capwatch.watched_codes</query>
        <query>GRANT SELECT ON capwatch.policy</query>
        <query>GRANT SELECT ON capwatch.alerts</query>
        <query>GRANT SELECT ON capwatch.alert_states</query>
        <query>GRANT SELECT ON capwatch.baselines</query>
        <query>GRANT SELECT ON capwatch.error_codes</query>
        <query>GRANT SELECT ON capwatch.template_events</query>
        <query>GRANT SELECT ON capwatch.account_events</query>
        <query>GRANT SELECT ON capwatch.sending_numbers</query>
        <query>GRANT SELECT ON capwatch.businesses</query>
        <query>GRANT SELECT ON capwatch.account_businesses</query>
        <query>GRANT SELECT ON capwatch.receipts</query>
        <query>GRANT SELECT ON capwatch.heartbeats</query>
        <query>GRANT SELECT(time, topic, kafka_partition, kafka_offset, item, reason, requeued) ON capwatch.rejects</query>
      </grants>
    </grafana>
  </users>
</clickhouse>
