package cli

import (
	"crypto/tls"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/app/serve"
)

// accessFlags say who may call the server.
type accessFlags struct {
	tokenFile, certFile, keyFile string
	waivers                      serve.Access
}

func (a *accessFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&a.tokenFile, "token-file", "", "a `file` with the bearer token that clients must send (default UNSPOOL_TOKEN)")
	flags.StringVar(&a.certFile, "tls-cert", "", "the server's certificate chain, as a PEM `file`")
	flags.StringVar(&a.keyFile, "tls-key", "", "its private key, as a PEM `file`")
	flags.BoolVar(&a.waivers.NoToken, "insecure-no-token", false, "listen beyond loopback without a token: whoever can connect can read")
	flags.BoolVar(&a.waivers.NoTLS, "insecure-no-tls", false, "listen beyond loopback without TLS: token and rows travel in the clear")
}

func (a *accessFlags) load() (access serve.Access, err error) {
	access = a.waivers
	if access.Token, err = a.token(); err != nil || a.certFile == "" && a.keyFile == "" {
		return access, err
	}
	certificate, err := tls.LoadX509KeyPair(a.certFile, a.keyFile)
	if err != nil {
		return access, fault.New(fault.InvalidRequest, "--tls-cert and --tls-key must name a certificate and its key, in PEM: %w", err)
	}
	access.Certificate = &certificate
	return access, nil
}

// token refuses an empty one, as from a secret that was not filled in: it would let everybody in.
func (a *accessFlags) token() (string, error) {
	origin := "UNSPOOL_TOKEN"
	token, given := os.LookupEnv(origin)
	if a.tokenFile != "" {
		data, err := os.ReadFile(a.tokenFile)
		if err == nil {
			data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
		}
		if err != nil {
			return "", fault.New(fault.InvalidRequest, "--token-file cannot be read: %w", err)
		}
		origin, token, given = a.tokenFile, string(data), true
	}
	token = strings.TrimSpace(token)
	if given && (token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' })) {
		return "", fault.New(fault.InvalidRequest, "the token in %s must be one word of ASCII characters, as `openssl rand -hex 32` makes", origin)
	}
	return token, nil
}
