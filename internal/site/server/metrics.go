package server

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

type metrics struct {
	// handler is the whole site, counted, and page is /metrics.
	handler, page              http.Handler
	misses, refusedConnections prometheus.Counter
	certificateExpiry          prometheus.Gauge
}

func newMetrics(s *Server) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(clusterCollector{s})
	with := promauto.With(registry)
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "spraycan_bundles", Help: "Bundles that are served."},
		func() float64 { return float64(len(s.current().bundles)) })
	requests := with.NewCounterVec(prometheus.CounterOpts{
		Name: "spraycan_requests_total", Help: "Requests by status code.",
	}, []string{"code"})
	return &metrics{
		handler: promhttp.InstrumentHandlerCounter(requests, http.HandlerFunc(s.route)),
		// A compressor would take a megabyte for each client that does not read.
		page: promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true}),
		refusedConnections: with.NewCounter(prometheus.CounterOpts{
			Name: "spraycan_refused_connections_total", Help: "Connections that were closed as too many were open.",
		}),
		misses: with.NewCounter(prometheus.CounterOpts{
			Name: "spraycan_misses_total", Help: "Requests for something that no bundle has.",
		}),
		certificateExpiry: with.NewGauge(prometheus.GaugeOpts{
			Name: "spraycan_certificate_expiry_timestamp_seconds",
			Help: "When the server's certificate expires, or 0 without TLS.",
		}),
	}
}
