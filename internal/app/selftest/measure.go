package selftest

import (
	"context"
	"errors"
	"math"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/app/truthserver"
	"github.com/assay/assay/loadgen"
	"github.com/assay/assay/loadgen/record"
)

const (
	streamTokens   = 50
	requestsPerUse = 2 // measured requests for each stream
	rateSeconds    = 2
	stepTimeout    = 15 * time.Second
)

var prompt = []record.Message{{Role: "user", Content: strings.Repeat("word ", 127) + "end"}}

func (s *Step) tokens() int {
	if s.Rate > 0 {
		return 2
	}
	return streamTokens
}

func (s *Step) life() time.Duration { return firstToken + time.Duration(s.tokens()-1)*tokenGap }

// plan leads in with one request's life of load, and a closed loop is held until its end by a tail.
func (s *Step) plan() (load record.Load, joins []time.Duration, sessions []record.Session) {
	leadIn, measured, tail := s.Streams, requestsPerUse*s.Streams, s.Streams
	load = record.Load{Arrival: record.Closed, Concurrency: s.Streams, DrainUS: stepTimeout.Microseconds()}
	if s.Rate > 0 {
		leadIn, measured, tail, load.Arrival = int(s.life().Seconds()*float64(s.Rate))+1, rateSeconds*s.Rate, 0, record.Constant
	}
	for i := range s.Streams {
		joins = append(joins, s.life()*time.Duration(i)/time.Duration(s.Streams))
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
	for _, r := range records {
		t := served[r.ID]
		s.Requests++
		if r.Status != record.OK {
			s.Failed, s.Failure, s.exhausted = s.Failed+1, r.Error, s.exhausted || r.Status == record.ClientLimit
			continue
		} else if t.Arrived != 0 {
			errs = append(errs, math.Abs(float64(r.ChunksUS[0])/1e3-float64(t.FirstToken-t.Arrived)/1e6))
			behind = append(behind, float64(t.Ended-t.Arrived-int64(s.life()))/1e6)
			late = append(late, float64(r.Lag.ClientUS)/1e3)
		}
		chunks, merged = chunks+int64(len(r.ChunksUS)), merged+int64(r.MergedChunks)
		busyUS, lagUS = busyUS+r.EndUS, lagUS+r.SentUS-r.PlannedUS
	}
	s.ErrorP50MS, s.ErrorP99MS, s.LateP99MS, s.ServerBehindMS = percentile(errs, 50), percentile(errs, 99), percentile(late, 99), percentile(behind, 99)
	s.MergedShare, s.Held = float64(merged)/float64(max(chunks, 1)), float64(busyUS)/float64(max(busyUS+lagUS, 1))
}

func percentile(values []float64, p int) *float64 {
	if len(values) == 0 {
		return nil
	}
	slices.Sort(values)
	return &values[(p*len(values)+99)/100-1]
}
