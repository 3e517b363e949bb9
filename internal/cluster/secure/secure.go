// Package secure makes a connection private and mutual with nothing but a shared token.
//
// It is TLS 1.3 under a throw-away certificate. Before any gRPC byte, each end sends an HMAC
// of keying material exported from that TLS session (RFC 8446, section 7.5), keyed by the token. A
// man in the middle has two sessions with different material, so the proofs cannot be passed on.
package secure

import (
	"context"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"

	"google.golang.org/grpc/credentials"
)

// stretching slows down guesses at a weak token by someone who has lured a worker to another port.
const stretching = 100_000

// Credentials secure either end of a gRPC connection.
type Credentials struct {
	credentials.TransportCredentials
	key     []byte
	refused func(peer net.Addr)
}

// New returns credentials that call refused for each peer whose token differs.
func New(token string, refused func(peer net.Addr)) (*Credentials, error) {
	key, err := pbkdf2.Key(sha256.New, token, []byte("meanfield cluster"), stretching, sha256.Size)
	if err != nil {
		return nil, err
	}
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, private)
	if err != nil {
		return nil, err
	}
	transport := credentials.NewTLS(&tls.Config{
		MinVersion:                  tls.VersionTLS13,
		Certificates:                []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}},
		InsecureSkipVerify:          true, // the proofs say who the peer is, not the certificate
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
	})
	return &Credentials{TransportCredentials: transport, key: key, refused: refused}, nil
}

// ClientHandshake proves the token first, and then checks the server's proof.
func (c *Credentials) ClientHandshake(
	ctx context.Context, authority string, raw net.Conn,
) (net.Conn, credentials.AuthInfo, error) {
	conn, info, err := c.TransportCredentials.ClientHandshake(ctx, authority, raw)
	if err != nil {
		return nil, nil, err
	}
	defer context.AfterFunc(ctx, func() { raw.Close() })()
	client, server, err := c.proofs(info)
	if err == nil {
		_, err = conn.Write(client)
	}
	if err == nil {
		err = c.expect(conn, server)
	}
	if err != nil {
		conn.Close()
		return nil, nil, err
	}
	return conn, info, nil
}

// ServerHandshake answers a wrong proof with zeros, so a stranger gets nothing to test guesses on.
// The gRPC server has set a deadline on the connection.
func (c *Credentials) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, info, err := c.TransportCredentials.ServerHandshake(raw)
	if err != nil {
		return nil, nil, err
	}
	client, server, err := c.proofs(info)
	if err == nil {
		err = c.expect(conn, client)
	}
	if err == nil {
		_, err = conn.Write(server)
	}
	if errors.Is(err, ErrToken) {
		_, _ = conn.Write(make([]byte, len(server)))
	}
	if err != nil {
		conn.Close()
		return nil, nil, err
	}
	return conn, info, nil
}

// Clone returns the credentials themselves, since they never change.
func (c *Credentials) Clone() credentials.TransportCredentials { return c }

func (c *Credentials) proofs(info credentials.AuthInfo) (client, server []byte, err error) {
	session := info.(credentials.TLSInfo).State
	material, err := session.ExportKeyingMaterial("EXPERIMENTAL meanfield token", nil, sha256.Size)
	sign := func(role string) []byte {
		mac := hmac.New(sha256.New, c.key)
		mac.Write([]byte(role))
		mac.Write(material)
		return mac.Sum(nil)
	}
	return sign("client"), sign("server"), err
}

func (c *Credentials) expect(conn net.Conn, proof []byte) error {
	received := make([]byte, len(proof))
	if _, err := io.ReadFull(conn, received); err != nil {
		return err
	}
	if !hmac.Equal(received, proof) {
		c.refused(conn.RemoteAddr())
		return ErrToken
	}
	return nil
}
