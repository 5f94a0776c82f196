package keys

import (
	"fmt"
	"slices"

	"github.com/spf13/pflag"
)

// A flagGroup remembers some flags, to tell one left out from one given empty.
type flagGroup struct{ set *pflag.FlagSet }

func (g *flagGroup) start() *pflag.FlagSet {
	g.set = pflag.NewFlagSet("", pflag.ContinueOnError)
	g.set.SortFlags = false
	return g.set
}

// refuseEmpty catches --key "$UNSET", which must not fall back to the default.
func (g *flagGroup) refuseEmpty() (err error) {
	if g.set == nil {
		return nil
	}
	g.set.VisitAll(func(f *pflag.Flag) {
		values := []string{f.Value.String()}
		if list, ok := f.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		if f.Changed && slices.Contains(values, "") {
			err = fmt.Errorf("--%s is empty: is a variable unset?", f.Name)
		}
	})
	return err
}

func (g *flagGroup) has(name string) bool { return g.set != nil && g.set.Changed(name) }
