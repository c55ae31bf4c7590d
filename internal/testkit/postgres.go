//go:build e2e && unix

package testkit

import (
	"context"
	"crypto/rand"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

// Postgres returns the URL of an empty database, dropped when the test ends,
// in the throwaway cluster that MCP_AUDIT_TEST_POSTGRES names.
func Postgres(t testing.TB) string {
	t.Helper()
	cluster := os.Getenv("MCP_AUDIT_TEST_POSTGRES")
	address, err := url.Parse(cluster)
	if cluster == "" || err != nil {
		t.Fatal("set MCP_AUDIT_TEST_POSTGRES to the URL of a throwaway PostgreSQL cluster")
	}
	name := "test_" + strings.ToLower(rand.Text())
	execSQL(t, cluster, "CREATE DATABASE "+name)
	t.Cleanup(func() { execSQL(t, cluster, "DROP DATABASE "+name+" WITH (FORCE)") })
	address.Path = "/" + name
	return address.String()
}

func execSQL(t testing.TB, address, statement string) {
	t.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, statement); err != nil {
		t.Fatal(err)
	}
}

// A Cluster is a PostgreSQL server on loopback that one test may stop and start.
type Cluster struct {
	URL string

	t         testing.TB
	dir, port string
	account   *syscall.Credential
	running   bool
}

// StartCluster starts a new cluster, which ends with the test.
func StartCluster(t testing.TB) *Cluster {
	t.Helper()
	c := &Cluster{t: t, port: freePort(t)}
	c.URL = "postgres://test@127.0.0.1:" + c.port + "/postgres?sslmode=disable"
	var err error
	c.dir, err = os.MkdirTemp("", "mcp-audit-postgres") // another account cannot enter t.TempDir
	c.check(err)
	t.Cleanup(func() {
		c.Stop()
		os.RemoveAll(c.dir)
	})
	if os.Geteuid() == 0 {
		c.dropRoot()
	}
	c.run("initdb", "--auth=trust", "--username=test", "--no-sync", "--no-locale", "--encoding=UTF8")
	c.Start()
	return c
}

// Start starts the server and waits until it answers.
func (c *Cluster) Start() {
	c.t.Helper()
	c.run("pg_ctl", "start", "--wait", "--log=server.log",
		"--options=-c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off -p "+c.port)
	c.running = true
}

// Stop drops every connection and waits until the server has gone.
func (c *Cluster) Stop() {
	c.t.Helper()
	if c.running {
		c.running = false
		c.run("pg_ctl", "stop", "--wait", "--mode=fast")
	}
}

// dropRoot picks the package's account, since PostgreSQL refuses to run as root.
func (c *Cluster) dropRoot() {
	account, err := user.Lookup("postgres")
	c.check(err)
	uid, err := strconv.Atoi(account.Uid)
	c.check(err)
	gid, err := strconv.Atoi(account.Gid)
	c.check(err)
	c.check(os.Chown(c.dir, uid, gid))
	c.account = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}

func (c *Cluster) run(program string, args ...string) {
	c.t.Helper()
	// Debian keeps the server's programs off PATH.
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + program); len(found) > 0 {
		program = found[len(found)-1]
	}
	cmd := exec.Command(program, append(args, "--pgdata=data")...)
	cmd.Dir, cmd.SysProcAttr = c.dir, &syscall.SysProcAttr{Credential: c.account}
	if out, err := cmd.CombinedOutput(); err != nil {
		c.t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
}

func (c *Cluster) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func freePort(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}
