package interleave

import (
	"errors"
	"strings"

	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/target/endpoint"
)

// CheckShared refuses flags that say "this is the server" to targets that are on different hosts,
// since one of them would be signed with the other's figures.
func CheckShared(common measure.Options, targets []Target) error {
	claims := len(common.Attach) > 0 || common.Telemetry.LocalHost == string(telemetry.Server) || common.Telemetry.NamesServer()
	hosts := map[string]bool{}
	for _, t := range targets {
		if e, err := endpoint.New(t.Endpoint); err == nil && endpoint.IsLoopback(e.Host()) {
			hosts[""] = true
		} else if err == nil {
			hosts[strings.ToLower(e.Host())] = true
		}
	}
	if claims && len(hosts) > 1 {
		return errors.New("the targets are on different hosts, and --attach, --scrape server=URL and --local-host server would describe them all\n" +
			"hint: give each target its own attach, scrape or local_host in a targets file")
	}
	return nil
}
