package loadgen

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/net/http/httpguts"

	"github.com/assay/assay/loadgen/internal/wire"
	"github.com/assay/assay/loadgen/record"
)

// A target is what a client has in common with those of its Others.
type target struct {
	clients   []*Client
	inFlight  atomic.Int64
	unchecked uncheckedAnswers
	uploads   uploads
}

func (c *Client) addOthers() error {
	own := &c.config
	c.clients = []*Client{c}
	if own.SessionHeader != "" && !httpguts.ValidHeaderFieldName(own.SessionHeader) {
		return errors.New("the session header's name has a character that HTTP does not allow")
	}
	for _, config := range own.Others {
		config.Origin, config.Admit, config.Others = own.Origin, own.Admit, nil
		other, err := New(config)
		if err != nil {
			return err
		}
		wire.ShareClock(c.transport, other.transport)
		other.target = c.target
		c.clients = append(c.clients, other)
	}
	return nil
}

// route returns the client that is to send a session's request.
func (c *Client) route(r *record.Request, s *record.Session) *Client {
	if c.config.Route == nil {
		return c
	}
	return c.clients[c.config.Route(r, s.ID)]
}

// sessionHeader has no name unless one is to be sent.
func (c *Client) sessionHeader(s *record.Session) wire.Field {
	if c.config.SessionHeader == "" {
		return wire.Field{}
	}
	return wire.Field{Name: c.config.SessionHeader, Value: fmt.Sprintf("%016x", cmp.Or(s.Key, uint64(s.ID)))}
}
