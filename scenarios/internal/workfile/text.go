package workfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// placeholder stands in SPEED-Bench for the prompts that it may not publish.
const placeholder = "FULL BENCHMARK DATA SHOULD BE FETCHED FROM THE SOURCE"

// checkText refuses text with a NUL in it, which is a sign of damage, and skips what only stands for a prompt.
func (b *builder) checkText(turns []Turn) error {
	hasNUL := func(m Message) bool { return strings.ContainsRune(m.Content, 0) }
	unfilled := func(m Message) bool { return strings.HasPrefix(m.Content, placeholder) }
	for _, t := range turns {
		if slices.ContainsFunc(t.Messages, hasNUL) || strings.ContainsRune(t.Reference+t.Expected, 0) {
			return errors.New("the text holds a NUL character; remove it")
		}
		if slices.ContainsFunc(t.Messages, unfilled) {
			b.note(Corrected, "placeholders are left out")
			return skipPlaceholder
		}
	}
	return nil
}

func blank(s string) bool { return strings.TrimSpace(s) == "" }

// readText fills a turn's messages, and its recorded and expected answers. It returns the answer with which the messages ended.
func (b *builder) readText(t *Turn, v *values) (answer string, _ error) {
	t.Expected, t.Reference = v.text(fExpected), string(v.cell[fReference].b)
	messages, err := b.promptOf(v)
	if err != nil {
		return "", err
	}
	// Training data ends with the answer, which is no part of the request.
	if n := len(messages) - 1; n > 0 && isAnswer(messages[n]) && !v.has(fURL) && !v.says("continue_final_message", "true") {
		answer, t.Reference = answerText(messages[n]), messages[n].Content
		messages = messages[:n]
		b.note(AnswerKey, "a last assistant message")
	}
	if !slices.ContainsFunc(messages, func(m Message) bool { return !blank(m.Content) || m.Extra != nil || m.Media != nil }) {
		return "", skipEmpty
	}
	t.Messages, err = b.withSystem(v, messages)
	return answer, err
}

func (b *builder) withSystem(v *values, messages []Message) ([]Message, error) {
	c := v.take(fSystem)
	system := string(c.b)
	if c.nested && c.opens("[{") {
		var parts any
		err := c.unmarshal(&parts, "text")
		if err == nil {
			system, err = b.content(parts, string(c.key))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.key, err)
		}
		b.note(Corrected, "the parts of "+string(c.key)+" are sent as text")
	}
	if blank(system) {
		return messages, nil
	}
	return append([]Message{{Role: "system", Content: system}}, messages...), nil
}

// promptOf reads a list of messages, or makes one from a passage, an instruction, a prompt, its input and its choices.
func (b *builder) promptOf(v *values) ([]Message, error) {
	if v.has(fMessages) {
		return b.messageList(v.take(fMessages))
	}
	var parts []string
	for _, f := range [...]field{fInstruction, fPrompt, fInput} {
		// Beside an instruction, "text" is the whole training example, answer and all.
		if !v.has(f) || f == fPrompt && v.has(fInstruction) && v.cell[f].name.name == "text" {
			continue
		}
		c := v.take(f)
		if c.nested && f != fInstruction && c.name.name != "texts" && c.opens("[{") {
			v.cell[fInstruction].taken = false
			v.cell[fPrompt].taken = f == fPrompt
			return b.messageList(c)
		}
		text, err := promptText(c)
		if err != nil {
			return nil, err
		}
		if c.opens("[{") && !c.nested && printedMessages.MatchString(text) {
			b.note(Altered, "the prompt spells out a list of messages, and is sent as that text; to send messages, give them as JSON under the name messages")
		}
		if !blank(text) {
			parts = append(parts, text)
		}
	}
	if in := v.cell[fInput]; len(parts) == 1 && isFigure(in.b) {
		return nil, in.fault(errors.New("if that is a length, name it input_tokens, and if a prompt, name it prompt"))
	}
	parts = slices.Concat(b.passages(v), parts, b.choices(v))
	role := "user"
	if named := roles[fold(string(v.cell[fRole].b))]; named == "system" || named == "user" {
		v.take(fRole)
		role = named
	}
	return []Message{{Role: role, Content: strings.Join(parts, "\n\n")}}, nil
}

// printedMessages matches a list of messages that an export turned into text.
var printedMessages = regexp.MustCompile(`^\s*\[\s*\{\s*['"](role|content|from)['"]\s*:`)

// promptText reads a string, or AIPerf's list of the parts of one message.
func promptText(c cell) (string, error) {
	if !c.nested {
		return string(c.b), nil
	}
	if c.b[0] == '{' {
		return "", c.fault(nil)
	}
	var parts []string
	if c.opens("[{") {
		var named []struct{ Contents []string }
		if err := c.unmarshal(&named, "a list of texts"); err != nil {
			return "", err
		}
		for _, n := range named {
			parts = append(parts, n.Contents...)
		}
	} else if err := c.unmarshal(&parts, "text, or one list of token ids"); err != nil {
		return "", err
	}
	if len(parts) > 1 && c.name.name != "texts" {
		return "", fmt.Errorf("%s lists %d prompts; give each a record of its own, or embed them with --api embeddings", c.name.name, len(parts))
	}
	return strings.Join(parts, "\n"), nil
}

// passages takes the text that a question is about: one passage, or a list of texts or of documents that have one.
func (b *builder) passages(v *values) (texts []string) {
	if code := v.other("code"); code != nil && v.has(fPrompt) && v.cell[fPrompt].name.name == "change_request" {
		code.taken = true // Elsewhere the code is the solution.
		return []string{string(code.b)}
	}
	c := v.cell[fContext]
	var items []any
	switch {
	case (c.opens(`["`) || c.opens("[{")) && decodeLoosely(c.b, &items):
	case c.nested, isFigure(c.b), blank(string(c.b)):
		return nil
	default:
		items = []any{string(c.b)}
	}
	for _, item := range items {
		document, _ := item.(map[string]any)
		for _, key := range [...]string{"text", "content", "page_content"} {
			if text, ok := document[key].(string); ok {
				item = text
				delete(document, key)
				break
			}
		}
		text, ok := item.(string)
		if !ok {
			return nil
		}
		texts = append(texts, text)
		b.accountFields(document, string(c.key))
	}
	v.take(fContext)
	return texts
}

// choices takes the answers that a question offers, and returns them as one text with a letter for each.
func (b *builder) choices(v *values) []string {
	var offered []string
	var byLetter map[string]string
	switch c := v.cell[fChoices]; {
	case c.opens(`["`) && c.unmarshal(&offered, "") == nil:
		v.take(fChoices)
	case c.opens("{") && c.unmarshal(&byLetter, "") == nil && byLetter["A"] != "":
		v.take(fChoices)
	default:
		offered, byLetter = nil, nil
	}
	var lines []string
	for i := range max(26, len(offered)) {
		letter := string(rune('A' + i%26))
		text := byLetter[letter]
		if i < len(offered) {
			text = offered[i]
		} else if c := v.other("choice_" + letter); c != nil {
			text, c.taken = string(c.b), true
			b.note(Corrected, string(c.key)+" is read")
		} else if text == "" {
			break
		}
		lines = append(lines, letter+". "+text)
	}
	if lines == nil {
		return nil
	}
	return []string{strings.Join(lines, "\n")}
}
