/* Reads servers from URLs, from the options of clients, and from the words of common errors. */
#include "failure/servers.h"

#include "secrets/mask.h"
#include "secrets/pattern.h"
#include "util/text.h"

#include <ctype.h>

#define PORT_DIGITS_MAX 5
#define HOST_MAX 200
#define SERVERS_MAX 8

/* clang-format off */
static const struct {
    const char *scheme, *port;
} default_ports[] = {
    {"http", "80"}, {"https", "443"}, {"ftp", "21"}, {"sftp", "22"}, {"ssh", "22"}, {"git", "9418"},
    {"rsync", "873"}, {"smtp", "25"}, {"postgres", "5432"}, {"postgresql", "5432"}, {"mysql", "3306"},
    {"redis", "6379"}, {"mongodb", "27017"}, {"amqp", "5672"},
};

#define HOST "(\\[[[:xdigit:]:]++\\]|::1|[[:alnum:]][\\w.-]*+)"

/* The first group is the host, and the second the port. The first pattern that matches is taken. */
static struct pattern errors[] = {
    {.text = "on socket \"([^\"]++)\""},                                          /* libpq */
    {.text = "server at \"" HOST "\"(?: \\([^)]*+\\))?, port (\\d++)"},           /* libpq */
    {.text = "\\bhost='" HOST "', port=(\\d++)"},                                 /* urllib3 */
    {.text = "\\b(?:to|host) " HOST " port (\\d++)"},                             /* curl, ssh */
    {.text = "\\b(?:to|host|tcp|on|at|E[A-Z]{6,}) '?" HOST ":(\\d{2,5})\\b(?![:.]\\d|\\))"},
    {.text = "(?:resolve host(?:name|:)?|host address|host name|ENOTFOUND|EAI_AGAIN|lookup) "
             "[\"'\xe2\x80\x98]*+" HOST},
};
/* clang-format on */

static char *join(struct piece host, struct piece port)
{
    char *server = xasprintf("%.*s%s%.*s", (int)piece_length(host), host.start,
                             piece_length(port) ? ":" : "", (int)piece_length(port), port.start);

    for (char *at = server; *server != '/' && *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return server;
}

/* The server of the URL whose "://" is at mark, or NULL. */
static char *server_of_url(const char *text, const char *mark)
{
    const char *start = mark + strlen("://"), *end;
    const char *at_sign = memrchr(start, '@', strcspn(start, "/ \t\n"));
    struct piece scheme = piece_at(mark, 0), host = {.start = at_sign ? at_sign + 1 : start}, port;

    while (scheme.start > text && isalnum((unsigned char)scheme.start[-1]))
        scheme.start--;
    end = host.start + strcspn(host.start, "/?# \t\n\"'<>),;");
    host.end = host.start + strcspn(host.start, *host.start == '[' ? "]" : ":");
    host.end = MIN(host.end + (*host.start == '['), end);
    if (!piece_length(host) || piece_length(host) > HOST_MAX || piece_is(scheme, "file"))
        return NULL;
    if (!piece_has_only(host, LOWER UPPER DIGITS "._-[:]"))
        return NULL;
    port = piece_at(end, 0);
    if (host.end < end)
        port = piece_at(host.end + 1, strspn(host.end + 1, DIGITS));
    /* What follows the colon may be the start of a password. */
    if (piece_length(port) > PORT_DIGITS_MAX)
        return NULL;
    for (size_t i = 0; i < LENGTH(default_ports) && !piece_length(port); i++)
        if (piece_is(scheme, default_ports[i].scheme))
            port = piece_of(default_ports[i].port);
    return join(host, port);
}

/* "See https://..." is advice. */
static char *find_url_in_error(const char *message)
{
    static struct pattern advice = {
        .text = "(?i)\\b(?:see|visit|check|read|refer|learn|docs?|documentation|information)\\b"};
    const char *mark = strstr(message, "://");
    struct piece groups[PATTERN_GROUPS];

    if (!mark)
        return NULL;
    if (pattern_find(&advice, (struct piece){.start = message, .end = mark}, 0, groups))
        return NULL;
    return server_of_url(message, mark);
}

char *servers_in_error(const char *message, const char *named)
{
    char *server = find_url_in_error(message);
    struct piece groups[PATTERN_GROUPS];

    for (size_t i = 0; !server && i < LENGTH(errors); i++)
        if (pattern_find(&errors[i], piece_of(message), 0, groups) == PATTERN_MATCH &&
            piece_length(groups[1]) <= HOST_MAX)
            server = join(groups[1], groups[2]);
    /* A failed name lookup shows no port. */
    if (server && !(text_starts(named, server) && named[strlen(server)] == ':'))
        return server;
    free(server);
    return xstrdup(named);
}

static void add_server(string_array *servers, char *server)
{
    bool is_new = server && servers->count < SERVERS_MAX;

    for (size_t i = 0; is_new && i < servers->count; i++)
        is_new = strcmp(servers->items[i], server) != 0;
    if (is_new)
        array_push(servers, server);
    else
        free(server);
}

/* Masking drops the marks of what is not known, and a variable's name would pass for a host. */
static char *mask_word(const char *word)
{
    char *marked = xstrdup(word), *masked;

    for (char *at = marked; *at; at++)
        if (*at == WORD_UNKNOWN || *at == WORD_VARIABLE)
            *at = '$';
    masked = mask_text(marked);
    free(marked);
    return masked;
}

void servers_in_word(string_array *servers, const char *word)
{
    char *masked = strstr(word, "://") ? mask_word(word) : NULL;
    const char *mark = masked ? strstr(masked, "://") : NULL;

    /* One within a text, such as a header or a request's body, is not asked for. */
    if (mark && strcspn(masked, " \t\n{\"") > (size_t)(mark - masked))
        add_server(servers, server_of_url(masked, mark));
    free(masked);
}

static void add_by_options(string_array *servers, const struct command_step *step)
{
    struct argument_reader reader = arguments_begin(step->words);
    char *port = xasprintf("%d", step->program->port);
    struct argument argument;
    const char *host = "", *given_port = port;

    while (arguments_next(&reader, &argument)) {
        if (argument.role == ROLE_HOST)
            host = argument.value;
        else if (argument.role == ROLE_PORT)
            given_port = argument.value;
    }
    if (isalnum((unsigned char)*host) && strlen(host) + strlen(given_port) <= HOST_MAX &&
        !word_has_unknown(host) && !word_has_unknown(given_port)) {
        char *masked_host = mask_text(host), *masked_port = mask_text(given_port);

        add_server(servers, join(piece_of(masked_host), piece_of(masked_port)));
        free(masked_host);
        free(masked_port);
    }
    free(port);
}

void servers_in_command(string_array *servers, const char *command,
                        const struct variable_source *variables)
{
    struct command_steps steps;

    /* Without values, a server shows in the text as a URL, or behind -h or --host. */
    if (!variables && !strstr(command, "://") && !strstr(command, "-h"))
        return;
    command_steps_read(&steps, command, variables);
    array_each (step, &steps.all) {
        if (step->program->traits & (PROGRAM_LOCAL | PROGRAM_PRINTER))
            continue;
        array_each (word, &step->words)
            servers_in_word(servers, *word);
        if (step->program->port)
            add_by_options(servers, step);
    }
    command_steps_finish(&steps);
}

char *servers_take_sole(string_array *servers)
{
    char *sole = servers->count == 1 ? xstrdup(servers->items[0]) : NULL;

    string_array_finish(servers);
    return sole;
}

char *servers_sole_in_command(const char *command, const struct variable_source *variables)
{
    string_array servers = {0};

    servers_in_command(&servers, command, variables);
    return servers_take_sole(&servers);
}
