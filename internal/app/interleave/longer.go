package interleave

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/base/secret"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/target/endpoint"
)

// longerCommand returns the duel's own command with another budget, and without its secrets.
func (d Duel) longerCommand(maxRounds int) string {
	var args []string
	for _, word := range d.Args {
		if flag, value, joined := strings.Cut(word, "="); joined && slices.Contains(rewrittenFlags, flag) {
			args = append(args, flag, value)
		} else {
			args = append(args, word)
		}
	}
	command := []string{"assay"}
	for i := 0; i < len(args); i++ {
		switch flag := args[i]; {
		case flag == "--resume":
		case i+1 == len(args) || !slices.Contains(rewrittenFlags, flag):
			command = append(command, d.withoutSecrets(flag))
		case flag == "--identity-token" || flag == "--api-key-command":
			i++
			command = append(command, flag, secret.Mask)
		case flag == "--label":
			i++
			command = append(command, flag, d.withoutSecrets(maskLabel(args[i])))
		default:
			i++
		}
	}
	return words.Shell(append(command, "--max-rounds", strconv.Itoa(maxRounds))...)
}

// rewrittenFlags are left out of the longer command, or have their values masked.
var rewrittenFlags = []string{"--max-rounds", "--max-time", "--out", "--identity-token", "--api-key-command", "--label"}

func maskLabel(label string) string {
	if name, value, ok := strings.Cut(label, "="); ok {
		return name + "=" + secret.MaskLabel(name, value)
	}
	return label
}

var anyURL = regexp.MustCompile(`\w+://\S+`)

// withoutSecrets masks the endpoints' secrets in a word of the command, and those of any URL in it.
func (d Duel) withoutSecrets(word string) string {
	var own secret.Set
	if u, err := url.Parse(anyURL.FindString(word)); err == nil {
		own.AddUser(u.User)
		own.AddQuery(u.RawQuery)
	}
	word = own.Redact(word)
	for _, t := range []Target{d.Baseline, d.Candidate} {
		if e, err := endpoint.New(t.Endpoint); err == nil {
			word = e.Secrets.Redact(word)
		}
	}
	if strings.ContainsAny(word, " {") { // a shell command or a body
		return secret.MaskText(word)
	}
	return secret.Scrub(word)
}
