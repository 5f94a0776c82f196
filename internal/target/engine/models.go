package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/protocol/provider"
	"github.com/assay/assay/internal/target/endpoint"
)

type model struct {
	ID          string   `json:"id"`
	Aliases     []string `json:"aliases"`
	OwnedBy     string   `json:"owned_by"`
	Root        string   `json:"root"`
	Parent      string   `json:"parent"`
	MaxModelLen float64  `json:"max_model_len"`
	// Meta is llama.cpp's.
	Meta struct {
		Parameters int64 `json:"n_params"`
		Bytes      int64 `json:"size"`
	} `json:"meta"`
}

// A modelList is a list of models as servers give it: under "data", or bare.
type modelList []model

// UnmarshalJSON keeps every entry that has an id, though its other fields may be of a gateway's own types.
func (l *modelList) UnmarshalJSON(text []byte) error {
	var list struct{ Data []json.RawMessage }
	if json.Unmarshal(text, &list.Data) != nil {
		if err := json.Unmarshal(text, &list); err != nil {
			return err
		}
	}
	for _, entry := range list.Data {
		var m model
		_ = json.Unmarshal(entry, &m)
		if m.ID != "" {
			*l = append(*l, m)
		}
	}
	return nil
}

func (m model) answersTo(name string) bool {
	return provider.ListsAs(m.ID, name) || m.ID == name+":latest" || slices.Contains(m.Aliases, name)
}

func (m model) context() int {
	if m.MaxModelLen < 0 || m.MaxModelLen > math.MaxInt32 {
		return 0
	}
	return int(m.MaxModelLen)
}

// setSize records one measure of the model's size, if the server gave it.
func (s *Server) setSize(name string, n int64) {
	if n > 0 {
		s.Settings["model."+name] = strconv.FormatInt(n, 10)
	}
}

// ErrNotReady marks a failure that waiting may cure.
var ErrNotReady = errors.New("the server is not ready")

type notReady struct{ error }

func (notReady) Is(target error) bool { return target == ErrNotReady }

// Failure words a failed call or request, with what to try.
func (s *Server) Failure(what string, status int, message string) error {
	hint := s.Hint(status, message)
	if status == http.StatusNotFound && s.Unlisted {
		hint = "the server lists " + s.ModelNames() + "; choose with --model"
	}
	err := fmt.Errorf("%s: %s\nhint: %s", what, message, hint)
	if strings.Contains(hint, "--wait-ready") {
		return notReady{err}
	}
	return err
}

// findModel reads the list of models. A server may keep its list to itself, if the model is named.
func (s *Server) findModel(ctx context.Context) (model, error) {
	err := s.listModels(ctx)
	if call, ok := errors.AsType[*endpoint.CallError](err); ok {
		switch {
		case call.Status == 0:
			return model{}, s.Failure("cannot reach "+call.URL, 0, call.Message)
		case s.Model != "":
			return model{}, nil
		case call.Status == http.StatusNotFound || call.Status == http.StatusOK:
			return model{}, fmt.Errorf("cannot list the models at %w\nhint: check the URL's path; if the server has no list, give --model", err)
		}
		return model{}, s.Failure("cannot list the models at "+call.URL, call.Status, call.Message)
	}
	if s.Model == "" {
		return s.chooseModel()
	}
	if m, ok := s.listed(s.Model); ok {
		return m, nil
	}
	if len(s.models) > 0 {
		s.Unlisted = true
		return model{OwnedBy: s.models[0].OwnedBy}, nil
	}
	return model{}, nil
}

// listed finds a model in the server's list. An adapter has the context of its parent.
func (s *Server) listed(name string) (m model, ok bool) {
	i := slices.IndexFunc(s.models, func(m model) bool { return m.answersTo(name) })
	if i < 0 {
		return m, false
	}
	m = s.models[i]
	if parent := slices.IndexFunc(s.models, func(p model) bool { return p.ID == m.Parent }); parent >= 0 && m.MaxModelLen == 0 {
		m.MaxModelLen = s.models[parent].MaxModelLen
	}
	return m, true
}

// Lists reports whether the server's list of models has a name.
func (s *Server) Lists(name string) bool {
	return slices.ContainsFunc(s.models, func(m model) bool { return m.answersTo(name) })
}

// ListsAny reports whether the server has a list of models.
func (s *Server) ListsAny() bool { return len(s.models) > 0 }

// List returns a server of which only the models are known, if it lists them.
func List(ctx context.Context, e *endpoint.Endpoint) *Server {
	s := &Server{Endpoint: e, dialect: unknown}
	_ = s.listModels(ctx) // Discover tells of it.
	return s
}

// chooseModel takes the one model that the rows name, or else the server's only one, or else the commonest of the rows'.
func (s *Server) chooseModel() (model, error) {
	only, err := s.onlyModel()
	if i := slices.IndexFunc(s.FileModels, s.Lists); i >= 0 && (len(s.FileModels) == 1 || err != nil) {
		s.Model = s.FileModels[i]
		only, _ = s.listed(s.Model)
		err = nil
	}
	return only, err
}

func (s *Server) listModels(ctx context.Context) error {
	var list modelList
	err := s.Get(ctx, s.InAPI("/models"), &list)
	// A server with a web page may answer every unknown path with it, and status 200. Another protocol's list has no model for us.
	if status := endpoint.Status(err); status == http.StatusNotFound || status == http.StatusOK || err == nil && len(list) == 0 {
		if s.FindBase(func(base string) bool { return s.Get(ctx, base+"/models", &list) == nil && len(list) > 0 }) {
			err = nil
		}
	}
	if endpoint.Status(err) == http.StatusNotFound && s.Protocol.Batch > 0 {
		if list = s.teiModels(ctx); list != nil {
			err = nil
		}
	}
	s.models = list
	return err
}

// Assume returns, without calling it, an unknown engine that lists every model which the workload names.
func Assume(e *endpoint.Endpoint) *Server {
	s := &Server{Endpoint: e, dialect: unknown}
	for _, name := range e.FileModels {
		if name != "" {
			s.models = append(s.models, model{ID: name})
		}
	}
	if s.Model == "" && len(e.FileModels) == 1 {
		s.Model = e.FileModels[0]
	}
	s.Model = cmp.Or(s.Model, "MODEL")
	return s
}

// onlyModel chooses the model where that needs no guess: adapters, and other names for the same
// weights, do not count as further models.
func (s *Server) onlyModel() (model, error) {
	var bases []model
	for _, m := range s.models {
		if m.Parent == "" && (len(bases) == 0 || m.Root == "" || m.Root != bases[0].Root) {
			bases = append(bases, m)
		}
	}
	switch len(bases) {
	case 0:
		return model{}, notReady{errors.New("the server lists no model\nhint: give --model, or --wait-ready 5m if one is loading")}
	case 1:
		s.Model = bases[0].ID
		return bases[0], nil
	}
	return model{}, fmt.Errorf("the server has several models: %s\nhint: choose one with --model", s.ModelNames())
}

func (s *Server) notServed() error {
	return fmt.Errorf("the server does not have the model %q, and %s would answer with another\nhint: it lists %s; choose with --model, or leave that out",
		s.Secrets.Redact(s.Model), s.dialect.name, s.ModelNames())
}

// ModelNames lists the first of the server's models.
func (s *Server) ModelNames() string {
	const most = 20
	names := words.Each(s.models[:min(len(s.models), most)], func(m model) string { return strconv.Quote(s.Secrets.Redact(m.ID)) })
	if len(s.models) > most {
		names = append(names, fmt.Sprintf("and %d more", len(s.models)-most))
	}
	return strings.Join(names, ", ")
}
