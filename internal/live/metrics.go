package live

import (
	"math"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/store"
)

func metricsHandler(snapshot func() Snapshot) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector(snapshot), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// tags tell the series of one metric apart.
type tags = prometheus.Labels

// collector reads one snapshot for each scrape.
type collector func() Snapshot

// Describe sends nothing, which tells the registry that the metrics come and go.
func (collector) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (c collector) Collect(out chan<- prometheus.Metric) {
	send := func(name, help string, kind prometheus.ValueType, value float64, which tags) {
		description := prometheus.NewDesc("meanfield_"+name, help, nil, which)
		if metric, err := prometheus.NewConstMetric(description, kind, value); err == nil && !math.IsNaN(value) {
			out <- metric
		}
	}
	gauge := func(name, help string, value float64, which tags) {
		send(name, help, prometheus.GaugeValue, value, which)
	}
	s := c()
	send("steps_total", "SGD steps taken, over all runs.", prometheus.CounterValue, float64(s.Steps), nil)
	gauge("planned_steps", "SGD steps in the whole experiment.", float64(s.PlannedSteps), nil)
	gauge("steps_per_second", "Recent speed of training.", s.StepsPerSecond, nil)
	gauge("planned_runs", "Runs in the whole experiment.", float64(s.plannedRuns()), nil)
	for status, count := range s.runs() {
		gauge("runs", "Runs that have started, by status.", float64(count), tags{"status": string(status)})
	}
	gauge("workers", "Workers that compute.", float64(len(s.Workers)), nil)
	for name, w := range byName(s.Workers) {
		which := tags{"worker": name}
		gauge("worker_threads", "Threads of a worker.", float64(w.Threads), which)
		gauge("worker_particles", "Particles that a worker holds.", float64(w.Particles), which)
	}
	if latest := s.latest(); len(latest) > 0 {
		gauge("time", "Time t of the latest observation.", latest[0].T, nil)
		gauge("risk", "Risk at the latest observation.", latest[0].Records.Value(observe.Risk), nil)
		for _, d := range rates.Distances(latest) {
			const help = "Distance to the limit at the latest observation."
			gauge("distance", help, d.Distance(latest[0]), tags{"distance": d.Name})
		}
	}
}

// byName adds up workers that share a name, since a repeated tag would fail the whole scrape.
func byName(workers []Worker) map[string]Worker {
	totals := map[string]Worker{}
	for _, w := range workers {
		earlier := totals[w.Name]
		totals[w.Name] = Worker{Threads: earlier.Threads + w.Threads, Particles: earlier.Particles + w.Particles}
	}
	return totals
}

// latest is the last observation of a single run, if there is one.
func (s Snapshot) latest() []rates.Sample {
	if s.Results == nil || s.Results.Kind != store.KindRun || len(s.Results.Runs) == 0 {
		return nil
	}
	run := &s.Results.Runs[0]
	samples := rates.Samples(run, s.Results.LimitsByKey()[run.LimitKey])
	return samples[max(len(samples)-1, 0):]
}
