#include "cli/provenance.h"

#include "cli/cli.h"
#include "codec/build.h"
#include "codec/host.h"

void wb_cli_add_provenance(json_t *object)
{
    json_t *command = json_array();
    for (char *const *word = wb_cli_command(); *word != NULL; word++) {
        json_array_append_new(command, wb_json_string(*word));
    }
    json_object_set_new(object, "command", command);
    json_object_set_new(object, "host", wb_host_describe());
    json_object_set_new(object, "build", wb_build_describe());
}
