// The places that every policy treats alike. Whatever no list names is out of sight.

export const words = (...lines: string[]): string[] => lines.flatMap((line) => line.split(" "));

/** The system's programs and settings. A Mac keeps them in too many places to list, so there all but the users' folders shows. */
export const SYSTEM_FOLDERS =
  process.platform === "darwin"
    ? ["/"]
    : words(
        "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /sys /snap /nix /gnu",
        "/var/cache/fontconfig /var/lib/ca-certificates /run/current-system /run/booted-system /run/opengl-driver",
      );

export const USERS_FOLDERS = process.platform === "darwin" ? words("/Users /Volumes /private/var/folders") : [];

/** No program would start without these, so they show even if the project lies directly in one. */
export const INDISPENSABLE = words("/ /usr /usr/lib /usr/local /usr/share /etc");

/** They hold other programs' files and sockets. */
export const PRIVATE_FOLDERS = words("/tmp /var/tmp /run");

/** These stand for parts of the home, and are as private as it is. */
export const HOME_VARIABLES = words("XDG_CONFIG_HOME XDG_CACHE_HOME XDG_DATA_HOME XDG_STATE_HOME CARGO_HOME");

/** Root can read these. */
export const KEYS_OF_SYSTEM = words("/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh /etc/ssl/private");

/** Of the files that govern what runs, those that an agent cannot create either. */
export const RESERVED_NAMES = words(".git .agentctl.json .mcp.json .claude .codex .gemini");
