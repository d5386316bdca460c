{{/* Each template here takes a program: a dict of root, name, command, and for a service its ports. */}}

{{- define "capwatch.name" -}}
{{ .root.Release.Name }}-{{ .name }}
{{- end }}

{{- define "capwatch.labels" -}}
app.kubernetes.io/name: capwatch
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .name }}
{{- end }}

{{- define "capwatch.metadata" -}}
name: {{ include "capwatch.name" . }}
namespace: {{ .root.Release.Namespace | quote }}
labels: {{- include "capwatch.labels" . | nindent 2 }}
{{- end }}

{{/* A program's files, as JSON. receive faces the internet, so it above all must not hold ClickHouse's login. */}}
{{- define "capwatch.files" -}}
{{- $engine := get (dict "receive" "KAFKA" "api" "CLICKHOUSE" "migrate" "CLICKHOUSE") .name }}
{{- $files := dict }}
{{- range $setting, $file := .root.Values.files }}
  {{- $wanted := eq $setting "CAPWATCH_ACCOUNTS_FILE" | ternary (has $.name (list "ingest" "aggregate" "api")) (hasPrefix (print "CAPWATCH_" $engine) $setting) }}
  {{- if $wanted }}{{ $_ := set $files $setting $file }}{{ end }}
{{- end }}
{{- range $setting, $file := (get .root.Values .name).files }}{{ $_ := set $files $setting $file }}{{ end }}
{{- toJson $files }}
{{- end }}

{{/* The data of a program's own Secret: the files whose content is in the values. */}}
{{- define "capwatch.secretData" -}}
{{- range $setting, $file := include "capwatch.files" . | fromJson }}
{{- if kindIs "string" $file }}
{{ $setting }}: {{ b64enc $file | quote }}
{{- end }}
{{- end }}
{{- end }}

{{/* A program's environment, as JSON. A later source wins. */}}
{{- define "capwatch.environment" -}}
{{- $fixed := dict "CAPWATCH_CLICKHOUSE_MANUAL_MIGRATION" true }}
{{- range $name, $port := .ports }}
  {{- $_ := set $fixed (printf "CAPWATCH_%s_ADDR" (upper $name)) (printf ":%d" $port) }}
{{- end }}
{{- range $setting, $_ := include "capwatch.files" . | fromJson }}
  {{- $_ := set $fixed $setting (print "/etc/capwatch/" $setting) }}
{{- end }}
{{- $all := dict }}
{{- range list .root.Values.settings (get .root.Values .name).settings $fixed }}
  {{- range $setting, $value := . }}
    {{- /* toString would write a large number as 4.194304e+06. */}}
    {{- $_ := set $all $setting (kindIs "string" $value | ternary $value (toJson $value)) }}
  {{- end }}
{{- end }}
{{- toJson $all }}
{{- end }}
