# The hook on Linux: `perl -ftX client.pl PYTHON HOST HOST_PID`, with the event on stdin.
#
# Perl starts several times faster than Python, and has sockets without a module. This does what `exchange` in
# client.py does, and leaves everything else to client.py. It fails only before it has read the event.

use v5.16;

my $PAYLOAD_LIMIT    = 64 << 20;
my $GREETING_SECONDS = 4;
my $CHUNK            = 1 << 16;
my ($AF_UNIX, $SOCK_STREAM, $SOCK_NONBLOCK) = (1, 1, 04000);

my ($python, $host, $owner) = @ARGV;
$owner ||= getppid;
my $client = __FILE__ =~ s/pl\z/py/r;
my $payload = '';

sub run_folder {
    my $home = $ENV{ANCHORWATCH_HOME} // '';
    return "$ENV{HOME}" . substr($home, 1) . '/run' if index($home, '~/') == 0;
    return "$home/run" if length $home;
    return (length $ENV{XDG_DATA_HOME} ? $ENV{XDG_DATA_HOME} : "$ENV{HOME}/.local/share") . '/anchorwatch/run';
}

sub connected {
    my $path = run_folder();
    open(my $folder, '<', "$path/.") or return;
    my ($mode, $user) = (stat $folder)[2, 4];
    return if $user != $< || $mode & 077 || -e "$path/down";
    socket(my $line, $AF_UNIX, $SOCK_STREAM | $SOCK_NONBLOCK, 0) or return;
    # A socket's whole path may be no longer than about 100 bytes.
    connect($line, pack('S Z*', $AF_UNIX, '/proc/self/fd/' . fileno($folder) . '/socket')) or return;
    binmode $line;
    return $line;
}

# In Python's marshal format: `{` to `0` is a dict, `u` a str, `s` bytes, `i` an int and `g` a float.
sub request {
    my ($id) = @_;
    my $text = sub { pack 'a V/a', 'u', $_[0] };
    return join '', '{',
        $text->('id'),      $text->($id),
        $text->('host'),    $text->($host),
        $text->('owner'),   pack('a V', 'i', $owner),
        $text->('build'),   pack('a d<', 'g', (stat $client)[9] * 1e9),
        $text->('env'),     '{', (map { pack 'a V/a', 's', $_ } %ENV), '0',
        $text->('payload'), pack('a V/a', 's', $payload),
        '0';
}

sub is_ready {
    my ($line, $to_write, $seconds) = @_;
    vec(my $set = '', fileno $line, 1) = 1;
    return $seconds > 0 && select($to_write ? undef : $set, $to_write ? $set : undef, undef, $seconds) > 0;
}

# Gives the answer, or else undef and the failure as client.py takes it. With neither, it is safe to ask again.
sub exchange {
    my ($line, $id) = @_;
    my ($message, $sent, $give_up) = (pack('N/a', request($id)), 0, time + $GREETING_SECONDS);
    while ($sent < length $message) {
        is_ready($line, 1, $give_up - time) or return (undef, 'no greeting');
        $sent += syswrite($line, $message, length $message, $sent) // return;
    }
    is_ready($line, 0, $GREETING_SECONDS) or return (undef, 'no greeting');
    sysread($line, my $greeting, 4);
    my $patience = unpack('N', $greeting) or return;
    my $answer = '';
    do {
        is_ready($line, 0, $patience) or return (undef, "the hook server did not answer within $patience s");
    } while (sysread $line, $answer, $CHUNK, length $answer);
    return $answer =~ s/\n\z// ? $answer : (undef, 'the hook server ended before it answered');
}

sub hand_over {
    open(my $pipe, '|-', $python, '-S', '-I', $client, $host, $owner, @_) or return;
    binmode $pipe;
    print $pipe $payload;
    print $pipe $payload while sysread STDIN, $payload, $CHUNK;    # The rest of one that is over the limit.
    close $pipe;
}

sub main {
    my ($id) = @_;
    1 while length $payload <= $PAYLOAD_LIMIT && sysread STDIN, $payload, $CHUNK, length $payload;
    return if $ENV{ANCHORWATCH_OFF};
    my $line = length $payload <= $PAYLOAD_LIMIT && connected();
    my ($answer, $failure) = $line ? exchange($line, $id) : ();
    close $line if $line;
    defined $answer ? print $answer : hand_over($id, $failure // ());
}

$SIG{PIPE} = 'IGNORE';
delete $ENV{PERL_SKIP_LOCALE_INIT};    # Our command set it, not the user.
open(my $random, '<', '/dev/urandom') or exit 1;
binmode $_ for $random, *STDIN, *STDOUT;
sysread($random, my $id, 16) or exit 1;
eval { main(unpack 'H*', $id) };    # Whatever happened, the agent goes on.
exit 0;
