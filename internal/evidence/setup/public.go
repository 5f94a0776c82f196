package setup

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/base/jsonfile"
)

const leftOut = "(redacted)"

var (
	namesPlace   = regexp.MustCompile(`(?i)host|addr|url|uri|endpoint|server|node|master|rpc|(^|[^a-z])ip($|[^a-z])|path|dir|file|alias|label|command|origin|hub|remote|name.`)
	namesWeights = regexp.MustCompile(`(?i)(^|\.)(-m|-md|(--)?(draft[-_])?model([-_](path|draft))?|--mmproj)$`)
	// A number has at most two dots, and so is no address.
	bareFigure = regexp.MustCompile(`^(?i:true|false|-?\d*\.?\d+(e-?\d+)?|\d+ bytes, sha256 \w+|\[redacted\])$`)
	plainValue = regexp.MustCompile(`^([\w-]*|\d+(\.\d+){0,2}[A-Za-z]{0,3}([, ]\d+(\.\d+)?)*)$`)
	fileName   = regexp.MustCompile(`^[\w+-][\w.+-]*$`)
	wordOption = regexp.MustCompile(`=.*[^\d.]`)
)

var machineGroups = []string{"os", "kernel", "cpu", "memory", "driver", "gpu", "nic", "rdma", "disk", "nvme"}

// ForPublication returns a copy with no path or host name. Of the engine's settings, and of any that were added
// by hand, it keeps numbers, plain words and the names of weights. scrub hides a text that holds a known host.
func (c *Config) ForPublication(scrub func(string) string) *Config {
	public := New()
	for _, section := range c.Sections {
		s, mounts := map[string]string{}, map[string]int{}
		for _, name := range slices.Sorted(maps.Keys(section.Settings)) {
			value := section.Settings[name]
			switch group, _, _ := strings.Cut(name, "."); {
			case mountPrefix.MatchString(name):
				point := mountPrefix.FindString(name)
				if mounts[point] == 0 {
					mounts[point] = len(mounts) + 1
				}
				name = fmt.Sprintf("mount.%d.%s", mounts[point], name[len(point):])
				value = strings.Join(slices.DeleteFunc(strings.Split(value, ","), wordOption.MatchString), ",")
			case slices.Contains(machineGroups, group) || name == EngineName:
			default:
				value = publicValue(name, value)
			}
			if scrub(name) == name && scrub(value) != "" {
				s[name] = scrub(value)
			}
		}
		public.Sections = append(public.Sections, Section{section.Host, section.From, s})
	}
	return public
}

// publicValue keeps what cannot be a path, or a host by the name of its setting.
func publicValue(name, value string) string {
	switch {
	case bareFigure.MatchString(value):
		return value
	case namesWeights.MatchString(name):
		return weightsName(value)
	case namesPlace.MatchString(name):
		return leftOut
	case plainValue.MatchString(value):
		return value
	case strings.HasPrefix(value, "{") || strings.HasPrefix(value, "["):
		if tree, err := jsonfile.Tree([]byte(value)); err == nil {
			text, _ := json.Marshal(publicTree(name, tree)) // What was decoded can be encoded.
			return string(text)
		}
	}
	return leftOut
}

func publicTree(name string, node any) any {
	switch node := node.(type) {
	case string:
		return publicValue(name, node)
	case []any:
		for i := range node {
			node[i] = publicTree(name, node[i])
		}
	case map[string]any:
		maps.DeleteFunc(node, func(key string, _ any) bool { return !plainValue.MatchString(key) })
		for key, value := range node {
			node[key] = publicTree(name+"."+key, value)
		}
	}
	return node
}

// weightsName is the last part of a path, which tells the model and its quantization. That of a URL may be its host.
func weightsName(path string) string {
	trimmed := strings.TrimRight(path, `/\`)
	name := trimmed[strings.LastIndexAny(trimmed, `/\`)+1:]
	if !fileName.MatchString(name) || strings.Contains(path, "://") {
		return leftOut
	}
	return name
}

var (
	engineProgram = regexp.MustCompile(`^(llama-server|vllm(-server|\.entrypoints[\w.]*)?|ollama|sglang(\.launch_server)?|trtllm-serve|text-generation-launcher|assay)$`)
	assignment    = regexp.MustCompile(`^(--?[A-Za-z][\w-]*|[A-Z][A-Z\d_]*)(?:=(.*))?$`)
)

// PublicCommand keeps of a shell command the engine's program and its flags, as ForPublication does. Any word of
// another program, such as ssh or docker, may be a host, so there it keeps only the flags that are set to a number.
func PublicCommand(command string, scrub func(string) string) string {
	var kept []string
	inEngine, flag := false, ""
	value := func(name, text string) string {
		text = strings.Trim(text, `'"`)
		if inEngine || bareFigure.MatchString(text) {
			return scrub(publicValue(name, text))
		}
		return leftOut
	}
	all := strings.Fields(command)
	for i, word := range all {
		set, program := assignment.FindStringSubmatch(word), weightsName(strings.Trim(word, `'"`))
		previous := flag
		flag = ""
		switch joined := strings.Contains(word, "="); {
		case set != nil && scrub(set[1]) != set[1]:
			word = leftOut
		case set != nil && joined:
			if word = set[1] + "=" + value(set[1], set[2]); !inEngine && strings.HasSuffix(word, leftOut) {
				word = leftOut
			}
		case set != nil && word[0] == '-':
			if flag = word; !inEngine && (i+1 == len(all) || value(flag, all[i+1]) == leftOut) {
				word = leftOut
			}
		case !inEngine && engineProgram.MatchString(program):
			inEngine, word = true, scrub(program)
		case inEngine && previous == "" && (word == "serve" || word == "sim"):
			flag = "model"
		case previous != "":
			word = value(previous, word)
		default:
			word = leftOut
		}
		inEngine = inEngine && !strings.ContainsAny(all[i], ";|&<>")
		if word != leftOut || len(kept) == 0 || kept[len(kept)-1] != leftOut {
			kept = append(kept, word)
		}
	}
	return strings.Join(kept, " ")
}
