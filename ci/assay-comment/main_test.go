package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

const token = "token-of-the-job"

// A site says how one of the two APIs is laid out.
type site struct {
	self, selfReply, comments, edit, author string
	env                                     map[string]string
}

var sites = map[string]site{
	"GitHub": {"POST /graphql", `{"data":{"viewer":{"login":"us[bot]"}}}`, "/repos/o/r/issues/7/comments", "PATCH /repos/o/r/issues/comments/{id}",
		`"user":{"login":%q}`, map[string]string{"GITHUB_API_URL": "URL", "GITHUB_GRAPHQL_URL": "URL/graphql", "GITHUB_REPOSITORY": "o/r"}},
	"GitLab": {"GET /user", `{"id":3,"username":"us[bot]"}`, "/projects/5/merge_requests/7/notes", "PUT /projects/5/merge_requests/7/notes/{id}",
		`"author":{"username":%q}`, map[string]string{"CI_API_V4_URL": "URL", "CI_MERGE_REQUEST_PROJECT_ID": "5"}},
}

// A thread is a pull request's comments. Each one's id is its place, from 1.
type thread struct {
	site
	url             string
	authors, bodies []string
	// refuse, if set, is the status of every request for the list.
	refuse int
}

func (th *thread) add(author, body string) {
	th.authors, th.bodies = append(th.authors, author), append(th.bodies, body)
}

func (th *thread) item(i int) string {
	body, _ := json.Marshal(th.bodies[i])
	return fmt.Sprintf(`{"id":%d,"body":%s,`+th.author+`}`, i+1, body, th.authors[i])
}

// list gives pages that are shorter than was asked.
func (th *thread) list(w http.ResponseWriter, r *http.Request) {
	const each = 40
	if th.refuse != 0 {
		w.Header().Set("Location", "/elsewhere")
		http.Error(w, "refused: "+r.Header.Get("Authorization"), th.refuse)
		return
	}
	page, _ := strconv.Atoi(r.FormValue("page"))
	if page*each < len(th.bodies) {
		w.Header().Set("Link", fmt.Sprintf(`<%s%s?page=%d>; rel="next"`, th.url, th.comments, page+1))
	}
	var items []string
	for i := (page - 1) * each; i < min(page*each, len(th.bodies)); i++ {
		items = append(items, th.item(i))
	}
	_, _ = fmt.Fprintf(w, "[%s]", strings.Join(items, ","))
}

func (th *thread) write(w http.ResponseWriter, r *http.Request) {
	var sent map[string]string
	if json.NewDecoder(r.Body).Decode(&sent) != nil || r.Header.Get("Content-Type") != "application/json" || utf8.RuneCountInString(sent["body"]) > 65536 {
		w.WriteHeader(http.StatusUnprocessableEntity)
		return
	}
	id, _ := strconv.Atoi(r.PathValue("id"))
	if r.Method == http.MethodPost {
		th.add("us[bot]", "")
		id = len(th.bodies)
		w.WriteHeader(http.StatusCreated)
	}
	th.bodies[id-1] = sent["body"]
	_, _ = fmt.Fprint(w, th.item(id-1))
}

func (th *thread) post(name, text string) error {
	return run(func(variable string) string {
		own := map[string]string{"GATE_COMMENT_TOKEN": token + "\n", "GATE_PULL_REQUEST": "7", "GATE_COMMENT_NAME": name}
		return own[variable] + strings.Replace(th.env[variable], "URL", th.url, 1)
	}, strings.NewReader(text))
}

func onEachSite(t *testing.T, test func(*testing.T, *thread)) {
	for name, s := range sites {
		t.Run(name, func(t *testing.T) {
			th, routes := &thread{site: s}, http.NewServeMux()
			routes.HandleFunc(s.self, func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, s.selfReply) })
			routes.HandleFunc("GET "+s.comments, th.list)
			routes.HandleFunc("POST "+s.comments, th.write)
			routes.HandleFunc(s.edit, th.write)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if _, route := routes.Handler(r); route == "" || r.Header.Get("Authorization") != "Bearer "+token {
					t.Errorf("%s %s has no route, or not the token", r.Method, r.URL)
				}
				routes.ServeHTTP(w, r)
			}))
			defer server.Close()
			th.url = server.URL
			test(t, th)
		})
	}
}

func TestOneCommentIsKeptUpToDate(t *testing.T) {
	onEachSite(t, func(t *testing.T, th *thread) {
		const copied, quoted = "<!-- assay: -->\n\nsomeone's copy", "> <!-- assay: -->"
		th.add("us", copied)
		th.add("us[bot]", quoted)
		for range 100 {
			th.add("someone", "looks fine")
		}
		for _, post := range [][2]string{{"", "fail"}, {"gpu -->", "other"}, {"", "pass"}} {
			if err := th.post(post[0], post[1]); err != nil {
				t.Fatal(err)
			}
		}
		got := strings.Join(append(th.bodies[:2:2], th.bodies[102:]...), "|")
		if want := copied + "|" + quoted + "|<!-- assay: -->\n\npass|<!-- assay:gpu+--%3E -->\n\nother"; got != want {
			t.Errorf("the comments are %q, want %q", got, want)
		}
	})
}

func TestTheTextStaysTextAndFits(t *testing.T) {
	onEachSite(t, func(t *testing.T, th *thread) {
		for pad := range 3 {
			if err := th.post("", "/merge\n/close"+strings.Repeat("x", pad)+strings.Repeat("→", 70000)); err != nil {
				t.Fatal(err)
			}
			if text := th.bodies[0]; len(th.bodies) != 1 || !strings.Contains(text, "cut short") || strings.Contains(text, "\n/") || !strings.HasSuffix(text, "→") {
				t.Errorf("there are %d comments, and the first is %.120q", len(th.bodies), text)
			}
		}
	})
}

func TestAListThatFailsPostsNothingAndShowsNoToken(t *testing.T) {
	onEachSite(t, func(t *testing.T, th *thread) {
		for _, th.refuse = range []int{http.StatusMovedPermanently, http.StatusForbidden, http.StatusBadGateway} {
			said := fmt.Sprint(th.post("", "pass"))
			if len(th.bodies) > 0 || !strings.Contains(said, http.StatusText(th.refuse)) || strings.Contains(said, token) {
				t.Errorf("there are %d comments, and the error is %s", len(th.bodies), said)
			}
		}
	})
}
