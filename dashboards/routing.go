package dashboards

const contactPoint = "capwatch"

// contactPointFile takes its address and kind from Grafana's environment, so
// that the address, a secret, is in no file.
func contactPointFile() map[string]any {
	return map[string]any{"apiVersion": 1, "contactPoints": []map[string]any{{
		"orgId": 1,
		"name":  contactPoint,
		"receivers": []map[string]any{{
			"uid":      contactPoint,
			"type":     "$GRAFANA_CONTACT_TYPE",
			"settings": map[string]string{"url": "$GRAFANA_CONTACT_URL"},
		}},
	}}}
}

// policyFile sends each incident by itself and at once: a campaign can be over
// within Grafana's default wait of 30 seconds for a group. Warnings, which stay open
// for a day, have a route of their own that does not repeat them.
func policyFile() map[string]any {
	return map[string]any{"apiVersion": 1, "policies": []map[string]any{{
		"orgId":           1,
		"receiver":        contactPoint,
		"group_by":        []string{"alertname", "alert_id"},
		"group_wait":      "0s",
		"group_interval":  "1m",
		"repeat_interval": "4h",
		"routes": []map[string]any{{
			"object_matchers": [][]string{{"severity", "=", "warning"}},
			"receiver":        contactPoint,
			"repeat_interval": "48h",
		}},
	}}}
}
