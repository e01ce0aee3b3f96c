package operator

import (
	"context"
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/ownership/sweep"
)

var (
	registered = promauto.With(metrics.Registry)

	operations = registered.NewCounterVec(prometheus.CounterOpts{
		Name: "deed_operations_total", Help: "Operations on resources, by how they ended.",
	}, []string{"op", "kind", "reason"})
	durations = registered.NewHistogramVec(prometheus.HistogramOpts{
		Name: "deed_operation_duration_seconds", Help: "How long operations on resources took.",
	}, []string{"op", "kind"})
	sweeps = registered.NewCounterVec(prometheus.CounterOpts{
		Name: "deed_sweeps_total", Help: "Sweeps, by result: ok, implausible or error.",
	}, []string{"result"})
	orphans = registered.NewGauge(prometheus.GaugeOpts{
		Name: "deed_sweep_orphans", Help: "Resources whose owner the last sweep did not find.",
	})
)

func observe(_ context.Context, e ownership.Event) {
	operations.WithLabelValues(string(e.Op), e.Ref.Kind, string(e.Reason)).Inc()
	durations.WithLabelValues(string(e.Op), e.Ref.Kind).Observe(e.Duration.Seconds())
}

func observeSweep(_ context.Context, report sweep.Report, err error) {
	log, result := ctrl.Log.WithName("sweeper"), "ok"
	for _, orphan := range report.Orphans {
		log.Info("Found an orphan", "resource", orphan.Ref.String(), "owner", orphan.Claim.Owner, "action", orphan.Action, "outcome", orphan.Outcome.Reason)
	}
	if err != nil {
		log.Error(err, "The sweep did not finish")
		if result = "error"; errors.Is(err, sweep.ErrImplausible) {
			result = "implausible"
		}
	}
	// A failed listing finds no orphans, which is not the same as there being none.
	if err == nil || len(report.Orphans) > 0 {
		orphans.Set(float64(len(report.Orphans)))
	}
	sweeps.WithLabelValues(result).Inc()
}
