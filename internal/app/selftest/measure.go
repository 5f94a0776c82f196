package selftest

import (
	"context"
	"errors"
	"math"
	"os/exec"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/assay/assay/internal/app/truthserver"
	"github.com/assay/assay/loadgen"
	"github.com/assay/assay/loadgen/record"
)

const (
	streamTokens      = 50
	requestsPerStream = 2 // measured ones
	rateSeconds       = 2
	firstToken        = 100 * time.Millisecond
	tokenGap          = 20 * time.Millisecond
	stepTimeout       = 15 * time.Second
)

var prompt = []record.Message{{Role: "user", Content: strings.Repeat("word ", 127) + "end"}}

func (s *Step) tokens() int {
	if s.Rate > 0 {
		return 2
	}
	return streamTokens
}

func (s *Step) requestTime() time.Duration { return firstToken + time.Duration(s.tokens()-1)*tokenGap }

// plan puts unmeasured requests before the measured ones, for as long as one request takes, and in a
// closed loop after them too, so that every measured request meets the full load.
func (s *Step) plan() (load record.Load, joins []time.Duration, sessions []record.Session) {
	leadIn, measured, tail := s.Streams, requestsPerStream*s.Streams, s.Streams
	load = record.Load{Arrival: record.Closed, Concurrency: s.Streams, DrainUS: stepTimeout.Microseconds()}
	if s.Rate > 0 {
		leadIn, measured, tail = int(s.requestTime().Seconds()*float64(s.Rate))+1, rateSeconds*s.Rate, 0
		load.Arrival = record.Constant
	}
	for i := range s.Streams {
		joins = append(joins, s.requestTime()*time.Duration(i)/time.Duration(s.Streams))
	}
	for i := -leadIn; i < measured+tail; i++ {
		session := record.Session{
			At: time.Duration(i) * time.Second / time.Duration(max(s.Rate, 1)), First: record.Request{Messages: prompt, OutputTokens: s.tokens()},
		}
		if i < 0 {
			session.Purpose = record.Warmup
		} else if i >= measured {
			session.Purpose = record.Tail
		}
		sessions = append(sessions, session)
	}
	return load, joins, sessions
}

func (s *Step) measure(ctx context.Context) error {
	server, err := truthserver.Start(ctx, truthserver.Settings{First: firstToken, Gap: tokenGap, Keep: true}, (*exec.Cmd).Start)
	if err != nil {
		return err
	}
	var measured []*record.Record
	client, err := loadgen.New(loadgen.Config{URL: server.URL + "/v1/chat/completions", Model: "truth", Timeout: stepTimeout})
	if err == nil {
		load, joins, sessions := s.plan()
		for r := range client.Run(ctx, load, joins, slices.Values(sessions)) {
			if r.Measured {
				measured = append(measured, r)
			}
		}
		s.clock = client.Clock()
		client.Close()
	}
	truths, _, stopErr := server.Stop()
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	s.compare(measured, truths)
	return errors.Join(err, stopErr)
}

// compare holds each record against the server's of the same request.
func (s *Step) compare(records []*record.Record, truths []truthserver.Record) {
	served := map[string]truthserver.Record{}
	for _, t := range truths {
		served[t.ID] = t
	}
	var errs, late, behind []float64
	var chunks, merged, busyUS, lagUS int64
	s.Requests = len(records)
	for _, r := range records {
		if r.Status != record.OK {
			s.Failed++
			s.Failure = r.Error
			s.exhausted = s.exhausted || r.Status == record.ClientLimit
			continue
		} else if t := served[r.ID]; t.Arrived != 0 && len(t.Writes) > 0 {
			errs = append(errs, math.Abs(float64(r.ChunksUS[0])/1e3-float64(t.Writes[0]-t.Arrived)/1e6))
			behind = append(behind, float64(t.Ended()-t.Arrived-int64(s.requestTime()))/1e6)
			late = append(late, float64(r.Lag.ClientUS)/1e3)
		}
		chunks, merged = chunks+int64(len(r.ChunksUS)), merged+int64(r.MergedChunks)
		busyUS, lagUS = busyUS+r.EndUS, lagUS+r.SentUS-r.PlannedUS
	}
	s.ErrorP50MS, s.ErrorP99MS = quantile(errs, 0.5), quantile(errs, 0.99)
	s.LateP99MS, s.ServerBehindMS = quantile(late, 0.99), quantile(behind, 0.99)
	s.MergedShare = float64(merged) / float64(max(chunks, 1))
	s.LoadHeld = float64(busyUS) / float64(max(busyUS+lagUS, 1))
}

// quantile is nil for no values. It sorts them.
func quantile(values []float64, q float64) *float64 {
	if len(values) == 0 {
		return nil
	}
	slices.Sort(values)
	return new(stat.Quantile(q, stat.Empirical, values, nil))
}
