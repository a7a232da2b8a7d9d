package server

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

var (
	clusterExpiry = prometheus.NewDesc("spraycan_cluster_certificate_expiry_timestamp_seconds",
		"When the first of a cluster's certificates expires, as last read.", []string{"environment"}, nil)
	clusterWarning = prometheus.NewDesc("spraycan_cluster_certificate_warning",
		"1 from 60 days before the first of a cluster's certificates expires, and else 0.", []string{"environment"}, nil)
)

// clusterCollector reads the clusters' dates for each scrape, as commands change them beside the server.
type clusterCollector struct{ server *Server }

func (clusterCollector) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- clusterExpiry
	descriptions <- clusterWarning
}

func (c clusterCollector) Collect(metrics chan<- prometheus.Metric) {
	for _, cluster := range c.server.current().site.PublishedExpiries() {
		values := map[*prometheus.Desc]float64{clusterExpiry: float64(cluster.Expires.Unix()), clusterWarning: 0}
		if cluster.IsDue(time.Now()) {
			values[clusterWarning] = 1
		}
		for description, value := range values {
			// This fails for a file's name that is not UTF-8, and so is no environment's.
			metric, err := prometheus.NewConstMetric(description, prometheus.GaugeValue, value, cluster.Environment)
			if err == nil {
				metrics <- metric
			}
		}
	}
}
