package galaxy

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray/ansible/ansiblecfg"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/web"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
)

const defaultServer = "https://galaxy.ansible.com"

// server is Galaxy, or something that speaks its API.
type server struct {
	client    *fetch.Client
	name, url string
	login

	discover sync.Once
	apis     map[string]string // the URL of each version of the API
	apisErr  error

	mu      sync.Mutex
	bearer  string
	expires time.Time
}

type login struct{ token, username, password, authURL, clientID, clientSecret string }

// configuredServers reads ansible-galaxy's own settings, from its variables and from ansible.cfg.
func configuredServers(client *fetch.Client, configFile string) ([]*server, error) {
	config, err := ansiblecfg.Load(os.Getenv, filepath.Dir(configFile))
	if err != nil {
		return nil, err
	}
	var servers []*server
	list := cmp.Or(os.Getenv("ANSIBLE_GALAXY_SERVER_LIST"), config.Get("galaxy", "server_list"))
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		if name == "" {
			continue
		}
		get := func(key string) string {
			fromEnvironment := os.Getenv(strings.ToUpper("ANSIBLE_GALAXY_SERVER_" + name + "_" + key))
			fromConfig := strings.Trim(config.Get("galaxy_server."+name, key), `"'`)
			return cmp.Or(fromEnvironment, fromConfig)
		}
		if get("url") == "" {
			return nil, fault.Usage.Errorf(
				"galaxy server %q has no url; give it one under [galaxy_server.%[1]s] in ansible.cfg", name)
		}
		servers = append(servers, &server{
			client: client, name: name, url: get("url"),
			login: login{
				token: get("token"), username: get("username"), password: get("password"),
				authURL: get("auth_url"), clientID: cmp.Or(get("client_id"), "cloud-services"),
				clientSecret: get("client_secret"),
			},
		})
	}
	if len(servers) == 0 {
		address := cmp.Or(os.Getenv("ANSIBLE_GALAXY_SERVER"), config.Get("galaxy", "server"), defaultServer)
		servers = []*server{{client: client, url: address}}
	}
	return servers, nil
}

// serverFor returns the server that a collection's `source` names.
func (s *session) serverFor(source string) *server {
	for _, known := range s.servers {
		if source == known.name || strings.TrimRight(source, "/") == strings.TrimRight(known.url, "/") {
			return known
		}
	}
	return &server{client: s.client, url: source}
}

func (s *server) String() string { return secret.WithoutCredentials(s.url) }

// origin is the scheme and host of a URL.
func origin(rawURL string) string {
	u, err := url.Parse(rawURL)
	if err != nil {
		return rawURL
	}
	return u.Scheme + "://" + u.Host
}

// loginFor returns the headers for a download: those of the server that hosts it, if any does.
func (s *session) loginFor(ctx context.Context, rawURL string) (http.Header, error) {
	for _, known := range s.servers {
		if header, err := known.header(ctx, rawURL); header != nil || err != nil {
			return header, err
		}
	}
	return nil, nil
}

// header logs in to the server's own host, and to no other.
func (s *server) header(ctx context.Context, rawURL string) (http.Header, error) {
	u, err := url.Parse(s.url)
	if err != nil || origin(rawURL) != origin(s.url) {
		return nil, nil //nolint:nilerr // the request itself reports a malformed URL
	}
	inURL, _ := u.User.Password()
	var value string
	switch username := cmp.Or(s.username, u.User.Username()); {
	case username != "":
		value = "Basic " + base64.StdEncoding.EncodeToString([]byte(username+":"+cmp.Or(s.password, inURL)))
	case s.authURL != "" && (s.token != "" || s.clientSecret != ""):
		value, err = s.signIn(ctx)
		if err != nil {
			return nil, fmt.Errorf("signing in at %s: %w", secret.WithoutCredentials(s.authURL), err)
		}
	case s.token != "":
		value = "Token " + s.token
	default:
		return nil, nil
	}
	return http.Header{"Authorization": {value}}, nil
}

// grant returns the form that asks for a short-lived token, and the setting that it rests on. As in ansible-core, a
// service account's secret goes before a token.
func (l login) grant() (form url.Values, setting string) {
	if l.clientSecret == "" {
		form = url.Values{"grant_type": {"refresh_token"}, "client_id": {l.clientID}, "refresh_token": {l.token}}
		return form, "token"
	}
	form = url.Values{
		"grant_type": {"client_credentials"}, "scope": {"api.console"},
		"client_id": {l.clientID}, "client_secret": {l.clientSecret},
	}
	return form, "client_secret"
}

// signIn gets a short-lived token, as Automation Hub wants.
func (s *server) signIn(ctx context.Context) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Now().Before(s.expires) {
		return s.bearer, nil
	}
	form, setting := s.grant()
	address := s.client.Locate(s.authURL)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(form.Encode()))
	if err != nil {
		return "", fault.Usage.Errorf("auth_url is malformed")
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	client := web.NewClient(s.client.Transport())
	client.Timeout = time.Minute
	response, err := client.Do(request)
	if err != nil {
		return "", fetch.Explain(err)
	}
	defer response.Body.Close()
	var granted struct {
		AccessToken string `json:"access_token"`
	}
	body, err := text.ReadAll(response.Body, 1<<20)
	if err != nil || json.Unmarshal(body, &granted) != nil || granted.AccessToken == "" {
		return "", fmt.Errorf("%s, and no access token; renew the %s of galaxy server %q",
			response.Status, setting, s.name)
	}
	s.bearer = "Bearer " + granted.AccessToken
	s.expires = time.Now().Add(time.Minute)
	return s.bearer, nil
}
