package scripts

import (
	"bytes"
	"compress/gzip"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"
)

func init() {
	register(map[string]command{
		"no-canary":       {run: (*script).noCanary, minArgs: 1},
		"canary-key":      {run: func(s *script, args []string) { s.writeFile(args[0], canaryKey) }, minArgs: 1},
		"secret-files":    {run: (*script).secretFiles, minArgs: 1},
		"secret-settings": {run: (*script).secretSettings},
		"vault-project":   {run: (*script).vaultProject},
		"quote":           {run: (*script).quote, minArgs: 2},
		"base64":          {run: (*script).base64, minArgs: 2},
	})
}

// canary is in every secret of the scripts, and must come out nowhere.
const canary = "Canary7Leak"

var (
	canaryKey = "-----BEGIN PRIVATE KEY-----\n" + canary + strings.Repeat("A", 53) + "\n-----END PRIVATE KEY-----\n"
	// canaryForms are the canary, and the part of its base64 that is the same at each of the three offsets.
	canaryForms = []string{canary, inBase64(canary[:9]), inBase64(canary[1:10]), inBase64(canary[2:11])}
)

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func (s *script) base64(args []string) { s.Setenv(args[0], inBase64(s.ReadFile(args[1]))) }

func (s *script) quote(args []string) { s.Setenv(args[0], strconv.Quote(s.ReadFile(args[1]))) }

func (s *script) vaultProject([]string) {
	const lines = "kubespray: {source: kubespray}\ninventories: [prod]\ncontroller: false\n"
	s.need([]string{"tool", "ansible-vault"})
	s.mini(nil)
	s.writeFile("password", "sesame\n")
	s.writeFile("prod/hosts.ini", s.ReadFile("hosts.ini"))
	s.spec([]string{lines})
	s.Setenv("VAULTED", lines)
	s.Setenv("PASSWORD", "--vault-password-file=password")
}

// secretMappings are YAML mappings, each on one line.
var secretMappings = []string{
	"{adminPassword: " + canary + "}",
	"{clientSecret: " + canary + "}",
	"{kube_vip_bgp_peerpass: " + canary + "}",
	"{external_oracle_auth_passphrase: " + canary + "}",
	"{cilium_ipsec_key: " + canary + "}",
	"{env: [{name: DB_PASSWORD, value: " + canary + "}]}",
	"{flags: '--set a.password=" + canary + "'}",
	"{blob: " + inBase64(canaryKey) + "}",
	fmt.Sprintf("{chain: %q}", "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"+canaryKey),
	"{object: {kind: Secret, stringData: {passphrase: " + canary + "}}}",
	"{object: {kind: Secret, data: {anything: " + inBase64(canary) + "}}}",
	`{app.yaml: "db:\n  password: ` + canary + `\n"}`,
	`{app.toml: "[db]\npassword = \"` + canary + `\"\n"}`,
	"{command: 'curl -u me:" + canary + " $URL'}",
	`{login: "{{ token | default('` + canary + `') }}"}`,
	"{dsn: 'postgres://me:" + canary + "@db/shop'}",
	"{link: 'https://example.org/a?accessToken=" + canary + "'}",
}

func (s *script) secretSettings([]string) {
	var cases []string
	for i, mapping := range secretMappings {
		cases = append(cases, fmt.Sprintf("case%d: %s", i, mapping))
	}
	s.Setenv("SECRETS", "{"+strings.Join(cases, ",\n    ")+"}")
	s.Setenv("SECRET_COUNT", fmt.Sprint(len(cases)))
}

// secretFiles writes files that people leave in their trees, under names that say little.
func (s *script) secretFiles(dirs []string) {
	_, private, err := ed25519.GenerateKey(strings.NewReader(canary + strings.Repeat("-", 32)))
	s.Check(err)
	der, err := x509.MarshalPKCS8PrivateKey(private)
	s.Check(err)
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte("public")}))
	files := map[string]string{
		"release":            s.ReadFile(s.user.Key) + canary,
		"server.pem":         certificate + canaryKey,
		"server.der":         string(der),
		"identity.txt":       "# created: " + canary + "\nAGE-SECRET-KEY-1" + strings.Repeat("Q", 58) + "\n",
		".vault_pass":        canary,
		"state.json":         `{"version": 4, "terraform_version": "1.9.0", "lineage": "` + canary + `"}`,
		"credentials.tfvars": `AWS_SECRET_ACCESS_KEY = "` + canary + `"`,
		"clouds.yaml":        "clouds: {prod: {auth: {password: " + canary + "}}}",
		".env":               "OS_PASSWORD=" + canary,
		"prod-access":        "kind: Config\nusers:\n- name: me\n  user:\n    token: " + canary + "\n",
		"machines":           "node1 ansible_host=192.0.2.1 ansible_password=" + canary,
	}
	for name, content := range files {
		for _, dir := range dirs {
			s.writeFile(dir+"/"+name, content)
		}
	}
}

func (s *script) noCanary(paths []string) {
	for _, path := range paths {
		if path == "stdout" || path == "stderr" {
			s.searchForCanary(path, []byte(s.ReadFile(path)))
			continue
		}
		s.Check(filepath.WalkDir(s.MkAbs(path), func(name string, entry fs.DirEntry, err error) error {
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			if err == nil && entry.Type().IsRegular() {
				s.searchForCanary(name, []byte(s.ReadFile(name)))
			}
			return err
		}))
	}
}

// searchForCanary also looks into gzip and zstd streams, wherever in a tar they start.
func (s *script) searchForCanary(where string, data []byte) {
	for _, form := range canaryForms {
		s.expect(!bytes.Contains(data, []byte(form)), "the secret is not in %s", where)
	}
	const tarBlock = 512
	for start := 0; start < len(data); start += tarBlock {
		if stream := s.decompress(data[start:]); stream != nil {
			content, _ := io.ReadAll(stream) // What follows the stream is an error.
			s.searchForCanary(where+", unpacked", content)
		}
	}
}

// decompress returns nil unless data begins with a gzip or a zstd stream.
func (s *script) decompress(data []byte) io.Reader {
	switch {
	case bytes.HasPrefix(data, []byte("\x1f\x8b\x08")):
		if stream, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
			return stream
		}
	case bytes.HasPrefix(data, []byte("\x28\xb5\x2f\xfd")):
		stream, err := zstd.NewReader(bytes.NewReader(data), zstd.WithDecoderConcurrency(1))
		s.Check(err)
		return stream
	}
	return nil
}
