package workfile

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/assay/assay/internal/base/textfile"
	"github.com/assay/assay/internal/base/words"
)

// Open reads the whole file, or a folder of agents' traces, as a stream and checks every row. Errors in the file read "path:line: cause".
func Open(ctx context.Context, path string, o Options) (*File, error) {
	src, err := newSource(path, o.Encoding)
	if err != nil {
		return nil, err
	}
	if src.media, err = newMediaSource(src, o); err != nil {
		return nil, err
	}
	f, err := openAnyLocale(ctx, src, o)
	if errors.Is(err, errSeveralKinds) {
		o.apart = true
		f, err = openAnyLocale(ctx, src, o)
	}
	if err == nil && !o.OneAPI {
		f.findMix()
	}
	return f, src.inFile(err)
}

// openAnyLocale reads the file under each locale that could matter to it. The file is ambiguous
// only if two of them read it without fault and to different rows.
func openAnyLocale(ctx context.Context, src source, o Options) (*File, error) {
	var found *File
	var failure, doubt error
	locales := []locale{{}}
	for i := 0; i < len(locales); i++ {
		sp := &spelling{locale: locales[i]}
		f, err := openAs(ctx, src, o, sp)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil:
			if failure == nil || progress(err) > progress(failure) {
				failure = err
			}
		case found == nil:
			found, doubt = f, sp.doubt()
		case found.ContentSHA256 != f.ContentSHA256 || found.LengthsSHA256 != f.LengthsSHA256:
			return nil, doubt
		}
		for _, l := range sp.alternatives() {
			if !slices.Contains(locales, l) {
				locales = append(locales, l)
			}
		}
	}
	if found == nil {
		return nil, failure
	}
	return found, nil
}

// progress ranks failures: the reading that got furthest is the likeliest to be the one meant.
func progress(err error) int {
	if at, ok := errors.AsType[*textfile.LineError](err); ok {
		return at.Line
	}
	return math.MaxInt
}

// openAs surveys the file, and tallies it in the same pass under the settings that its first record
// suggests. Only where the whole file proves those wrong is it read again.
func openAs(ctx context.Context, src source, o Options, sp *spelling) (*File, error) {
	s := newSurvey(o)
	t := newTally()
	var guess settings
	add := func(r *record) error {
		if err := s.add(r); err != nil {
			return err
		}
		if r.skip != "" {
			t.skip(r.skip, 1)
			return nil
		}
		if s.records == 1 {
			guess = s.guess()
		}
		if s.sessions {
			return nil // The file will be read again.
		}
		if row, err := guess.row(r); err == nil {
			return t.add(row)
		}
		s.guessFailed = true
		return nil
	}
	var notes Notes
	ignored, found := foldEach(o.Ignore), map[string]bool{}
	sum, undecoded, err := src.scan(ctx, &builder{spelling: sp, ignoreTimes: o.IgnoreTimes, inputsAPI: o.InputsAPI, oneAPI: o.OneAPI, apart: o.apart, ignored: ignored, found: found, emit: add, notes: &notes})
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(ignored, func(name string) bool { return !found[name] }); i >= 0 {
		return nil, fmt.Errorf("--ignore-columns names %s, which no row has; correct it or leave it out", words.Quote(ignored[i]))
	}
	if s.records == 0 {
		return nil, t.nothingLeft()
	}
	set, err := s.settle()
	if err != nil {
		return nil, err
	}
	set.locale, set.ignored = sp.locale, ignored
	s.addNotes(&notes, set)
	f := &File{Path: src.path, Format: s.format, API: s.api, SHA256: sum, Undecoded: undecoded, Timed: set.timed, Agents: set.agents, source: src, settings: set}
	if s.guessFailed || !set.sameRows(guess) {
		t = newTally()
		if err := f.replay(ctx, losses{t.skip, &notes}, t.add); err != nil {
			return nil, err
		}
	}
	f.Notes = notes
	return f, t.finish(f)
}

// All yields the rows: by arrival time if the file is Timed, with ties in file order, and otherwise
// in file order. It reads the file afresh on each call, may be called concurrently, and the caller may
// keep what it yields. An error, such as a file that changed since Open, ends the sequence.
func (f *File) All() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		stopped := errors.New("stopped")
		err := f.source.unchanged(f.SHA256)
		if err == nil {
			err = f.replay(context.Background(), losses{func(string, int) {}, new(Notes)}, func(r Row) error {
				if !yield(r, nil) {
					return stopped
				}
				return nil
			})
		}
		if err != nil && !errors.Is(err, stopped) {
			yield(Row{}, f.source.inFile(err))
		}
	}
}
