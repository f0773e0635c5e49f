#include "link/namespaces.h"

#include "base/clock.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <net/route.h>
#include <sched.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <linux/ethtool.h>
#include <linux/nsfs.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <linux/veth.h>

#define DEVICE "eth0"
#define FIRST_ADDRESS 0x0ac90001U /* 10.201.0.1 */
#define SUBNET_MASK 0xffffff00U
#define MULTICAST_NET 0xe0000000U
#define MULTICAST_MASK 0xf0000000U
#define CARRIER_TIMEOUT_NS (5 * WB_SECOND)

enum { MOST_FEATURES = 256, FEATURES_PER_BLOCK = 32 };

static const unsigned char ethernet_prefix[ETH_ALEN - 1] = {0x02, 0x77, 0x62, 0, 0};

wb_label wb_emulated_address(size_t host)
{
    wb_label label;
    inet_ntop(AF_INET, &(uint32_t){htonl(FIRST_ADDRESS + (uint32_t)host)}, label.text,
              sizeof label.text);
    return label;
}

static void put_ethernet_address(size_t host, void *address)
{
    *(unsigned char *)mempcpy(address, ethernet_prefix, sizeof ethernet_prefix) =
        (unsigned char)(host + 1);
}

size_t wb_emulated_host_of(const unsigned char *ethernet_address)
{
    const unsigned char last = ethernet_address[ETH_ALEN - 1];
    return memcmp(ethernet_address, ethernet_prefix, sizeof ethernet_prefix) == 0 && last > 0
               ? last - 1U
               : UINT8_MAX;
}

WB_PRINTF(2, 3) static bool write_setting(const char *path, const char *format, ...)
{
    const int file = open(path, O_WRONLY | O_CLOEXEC);
    if (file < 0) {
        return false;
    }
    va_list arguments;
    va_start(arguments, format);
    const bool written = vdprintf(file, format, arguments) > 0;
    va_end(arguments);
    close(file);
    return written;
}

/* The user keeps their own ids, so files and limits are as they are outside. */
static wb_status gain_rights(wb_error *error)
{
    const unsigned user = geteuid();
    const unsigned group = getegid();
    if (unshare(CLONE_NEWNET) == 0 ||
        (unshare(CLONE_NEWUSER) == 0 && write_setting("/proc/self/setgroups", "deny") &&
         write_setting("/proc/self/uid_map", "%u %u 1", user, user) &&
         write_setting("/proc/self/gid_map", "%u %u 1", group, group) &&
         unshare(CLONE_NEWNET) == 0)) {
        return WB_OK;
    }
    return wb_fail(error, WB_BAD_INPUT,
                   "an emulated link needs network namespaces, and this user may not make them "
                   "(%s); run as root, allow user namespaces (sysctl user.max_user_namespaces), or "
                   "give the container CAP_SYS_ADMIN and CAP_NET_ADMIN",
                   errno == ENOSPC ? "their limit is reached" : strerror(errno));
}

typedef struct request {
    struct nlmsghdr header;
    struct ifinfomsg link;
    unsigned char attributes[256];
} request;

static struct rtattr *add(request *message, unsigned short type, const void *bytes, size_t length)
{
    struct rtattr *attribute = (void *)((char *)message + message->header.nlmsg_len);
    *attribute = (struct rtattr){(unsigned short)RTA_LENGTH(length), type};
    memcpy(attribute + 1, bytes, length);
    message->header.nlmsg_len += (uint32_t)RTA_SPACE(length);
    return attribute;
}

/* Makes an attribute hold all that was added after it. */
static void enclose(const request *message, struct rtattr *attribute)
{
    attribute->rta_len =
        (unsigned short)((const char *)message + message->header.nlmsg_len - (char *)attribute);
}

static bool add_veth(int netlink, size_t host, int namespace, uint32_t mtu)
{
    request message = {.header = {.nlmsg_len = NLMSG_LENGTH(sizeof message.link),
                                  .nlmsg_type = RTM_NEWLINK,
                                  .nlmsg_flags = NLM_F_REQUEST | NLM_F_CREATE | NLM_F_ACK},
                       .link = {.ifi_index = WB_FIRST_PORT_INDEX + (int)host,
                                .ifi_flags = IFF_UP | IFF_NOARP,
                                .ifi_change = IFF_UP | IFF_NOARP}};
    unsigned char address[ETH_ALEN];
    put_ethernet_address(host, address);
    add(&message, IFLA_MTU, &mtu, sizeof mtu);
    struct rtattr *info = add(&message, IFLA_LINKINFO, "", 0);
    add(&message, IFLA_INFO_KIND, "veth", sizeof "veth");
    struct rtattr *data = add(&message, IFLA_INFO_DATA, "", 0);
    struct rtattr *peer =
        add(&message, VETH_INFO_PEER, &(struct ifinfomsg){0}, sizeof message.link);
    add(&message, IFLA_IFNAME, DEVICE, sizeof DEVICE);
    add(&message, IFLA_NET_NS_FD, &namespace, sizeof namespace);
    add(&message, IFLA_ADDRESS, address, sizeof address);
    add(&message, IFLA_MTU, &mtu, sizeof mtu);
    enclose(&message, peer);
    enclose(&message, data);
    enclose(&message, info);

    struct {
        struct nlmsghdr header;
        struct nlmsgerr outcome;
    } answer;
    if (send(netlink, &message, message.header.nlmsg_len, 0) < 0 ||
        recv(netlink, &answer, sizeof answer, 0) != (ssize_t)sizeof answer) {
        return false;
    }
    errno = -answer.outcome.error;
    return answer.outcome.error == 0;
}

static struct sockaddr ipv4(uint32_t address)
{
    const struct sockaddr_in given = {.sin_family = AF_INET, .sin_addr = {htonl(address)}};
    struct sockaddr generic;
    memcpy(&generic, &given, sizeof generic);
    return generic;
}

/* The kernel then cuts large sends into packets, and each is delayed and lost by itself. */
static bool stop_segmentation_offload(int control)
{
    union {
        struct ethtool_gstrings list;
        char room[sizeof(struct ethtool_gstrings) + (size_t)MOST_FEATURES * ETH_GSTRING_LEN];
    } names = {.list = {.cmd = ETHTOOL_GSTRINGS, .string_set = ETH_SS_FEATURES}};
    union {
        struct ethtool_sfeatures set;
        char room[sizeof(struct ethtool_sfeatures) +
                  MOST_FEATURES / FEATURES_PER_BLOCK * sizeof(struct ethtool_set_features_block)];
    } change = {.room = {0}};
    struct ifreq device = {.ifr_name = DEVICE, .ifr_data = names.room};
    if (ioctl(control, SIOCETHTOOL, &device) != 0) {
        return false;
    }
    change.set.cmd = ETHTOOL_SFEATURES;
    change.set.size = (names.list.len + FEATURES_PER_BLOCK - 1) / FEATURES_PER_BLOCK;
    for (size_t at = 0; at < names.list.len; at++) {
        const char *name = (const char *)&names.list.data[at * ETH_GSTRING_LEN];
        if (memmem(name, ETH_GSTRING_LEN, "segmentation", strlen("segmentation")) != NULL) {
            change.set.features[at / FEATURES_PER_BLOCK].valid |= 1U << at % FEATURES_PER_BLOCK;
        }
    }
    device.ifr_data = change.room;
    return ioctl(control, SIOCETHTOOL, &device) >= 0;
}

/* Libraries pass over an interface that is not running yet. */
static bool await_carrier(int control)
{
    const int64_t deadline = wb_now_ns() + CARRIER_TIMEOUT_NS;
    struct ifreq device = {.ifr_name = DEVICE};
    while (ioctl(control, SIOCGIFFLAGS, &device) == 0 && (device.ifr_flags & IFF_RUNNING) == 0 &&
           wb_now_ns() < deadline) {
        wb_sleep_ns(100 * WB_US);
    }
    errno = ENETDOWN;
    return (device.ifr_flags & IFF_RUNNING) != 0;
}

/* There is no default route, so a library that asks a name server is refused at once. Neighbours
 * are fixed, since one lost ARP packet would stall a round for a second. */
static bool configure(int control, size_t host, size_t host_count)
{
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    struct ifreq up = {.ifr_name = DEVICE, .ifr_flags = IFF_UP | IFF_MULTICAST};
    struct ifreq address = {.ifr_name = DEVICE, .ifr_addr = ipv4(FIRST_ADDRESS + (uint32_t)host)};
    struct ifreq mask = {.ifr_name = DEVICE, .ifr_netmask = ipv4(SUBNET_MASK)};
    struct rtentry multicast = {.rt_dst = ipv4(MULTICAST_NET),
                                .rt_genmask = ipv4(MULTICAST_MASK),
                                .rt_flags = RTF_UP,
                                .rt_dev = up.ifr_name};
    bool done =
        ioctl(control, SIOCSIFFLAGS, &loopback) == 0 &&
        ioctl(control, SIOCSIFADDR, &address) == 0 && ioctl(control, SIOCSIFNETMASK, &mask) == 0 &&
        ioctl(control, SIOCSIFFLAGS, &up) == 0 && ioctl(control, SIOCADDRT, &multicast) == 0;
    for (size_t other = 0; done && other < host_count; other++) {
        struct arpreq neighbour = {.arp_pa = ipv4(FIRST_ADDRESS + (uint32_t)other),
                                   .arp_ha = {.sa_family = ARPHRD_ETHER},
                                   .arp_flags = ATF_COM | ATF_PERM,
                                   .arp_dev = DEVICE};
        put_ethernet_address(other, neighbour.arp_ha.sa_data);
        done = other == host || ioctl(control, SIOCSARP, &neighbour) == 0;
    }
    return done && stop_segmentation_offload(control) && await_carrier(control);
}

/* Of the namespace that this process is in. Neither setting is needed, and a container may keep
 * them read-only. */
static int open_namespace(void)
{
    write_setting("/proc/sys/net/ipv6/conf/default/disable_ipv6", "1");
    write_setting("/proc/sys/net/ipv4/ping_group_range", "%u %u", getegid(), getegid());
    return open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
}

static bool add_host(int netlink, size_t host, size_t host_count, uint32_t mtu, int *namespace)
{
    if (unshare(CLONE_NEWNET) != 0 || (*namespace = open_namespace()) < 0 ||
        !add_veth(netlink, host, *namespace, mtu)) {
        return false;
    }
    const int control = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return control >= 0 && configure(control, host, host_count) && close(control) == 0;
}

wb_status wb_namespaces_create(size_t host_count, uint32_t mtu, int *hosts, wb_error *error)
{
    WB_TRY(gain_rights(error));
    const int own = open_namespace();
    const int netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    bool done = own >= 0 && netlink >= 0;
    for (size_t host = 0; done && host < host_count; host++) {
        done = add_host(netlink, host, host_count, mtu, &hosts[host]);
    }
    if (done && setns(own, CLONE_NEWNET) == 0) {
        close(own);
        close(netlink);
        return WB_OK;
    }
    const bool is_forbidden = errno == EPERM || errno == EACCES;
    return errno == EOPNOTSUPP
               ? wb_fail(error, WB_BAD_INPUT, "an emulated link needs the kernel's veth module")
           : is_forbidden
               ? wb_fail(error, WB_BAD_INPUT,
                         "an emulated link needs CAP_NET_ADMIN in its own namespaces, which this "
                         "host withholds; run as root, or see sysctl "
                         "kernel.apparmor_restrict_unprivileged_userns")
               : wb_fail_errno(error, WB_FAILED, "cannot make the emulated hosts");
}

static bool join_owner(int namespace)
{
    const int owner = ioctl(namespace, NS_GET_USERNS);
    struct stat theirs;
    struct stat ours;
    const bool joined = owner >= 0 && fstat(owner, &theirs) == 0 &&
                        stat("/proc/self/ns/user", &ours) == 0 &&
                        (theirs.st_ino == ours.st_ino || setns(owner, CLONE_NEWUSER) == 0);
    if (owner >= 0) {
        close(owner);
    }
    return joined;
}

/* For libraries that list interfaces in /sys/class/net. Others do not mind if this fails. */
static void remount_sysfs(void)
{
    if (unshare(CLONE_NEWNS) != 0 || mount("none", "/", NULL, MS_REC | MS_SLAVE, NULL) != 0) {
        return;
    }
    const int cgroups = open("/sys/fs/cgroup", O_PATH | O_CLOEXEC);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", cgroups);
    if (cgroups >= 0) {
        if (mount("sysfs", "/sys", "sysfs", MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) ==
            0) {
            mount(path, "/sys/fs/cgroup", NULL, MS_BIND | MS_REC, NULL);
        }
        close(cgroups);
    }
}

wb_status wb_namespaces_enter(const char *name, wb_error *error)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%s", name);
    const int namespace = open(path, O_RDONLY | O_CLOEXEC);
    const wb_status status =
        namespace >= 0 && join_owner(namespace) && setns(namespace, CLONE_NEWNET) == 0
            ? WB_OK
            : wb_fail_errno(error, WB_FAILED, "cannot enter the emulated host");
    if (namespace >= 0) {
        close(namespace);
    }
    if (status == WB_OK) {
        remount_sysfs();
    }
    return status;
}
