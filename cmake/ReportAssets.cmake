# Embeds the files that src/report/assets.h declares, so that the program needs none at run time.
# Included, it adds the generated source; the rule for that runs this same file as a script.

if(NOT CMAKE_SCRIPT_MODE_FILE)
  find_file(WB_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js
            NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH DOC "chart.min.js of Chart.js 3")
  find_file(WB_CHART_JS_LICENCE copyright PATHS /usr/share/doc/libjs-chart.js
            NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH DOC "The licence notice of Chart.js")
  set(banner "")
  if(WB_CHART_JS AND WB_CHART_JS_LICENCE)
    file(READ ${WB_CHART_JS} banner LIMIT 200)
  endif()
  if(NOT banner MATCHES "Chart\\.js v3\\.")
    set(kind WARNING)
    if(WB_TESTS)
      set(kind FATAL_ERROR)
    endif()
    message(${kind} "HTML reports have no charts without Chart.js 3. Install libjs-chart.js, or name "
            "a chart.min.js and its licence with -DWB_CHART_JS=FILE -DWB_CHART_JS_LICENCE=FILE.")
    set(WB_CHART_JS ${WB_GENERATED_DIR}/no_chart.js)
    set(WB_CHART_JS_LICENCE ${WB_CHART_JS})
    file(CONFIGURE OUTPUT ${WB_CHART_JS} CONTENT "// This build has no Chart.js.\n")
  endif()

  set(page ${PROJECT_SOURCE_DIR}/src/report/page)
  # They become one script, in this order.
  set(scripts page.js address.js axes.js marks.js chart.js export.js controls.js graph.js)
  list(TRANSFORM scripts PREPEND ${page}/)
  set(assets ${WB_GENERATED_DIR}/report_assets.c)
  add_custom_command(OUTPUT ${assets}
    COMMAND ${CMAKE_COMMAND} -DOUT=${assets}
            -Dchart_library=${WB_CHART_JS} -Dchart_licence=${WB_CHART_JS_LICENCE}
            "-Dpage_script=${scripts}" -Dpage_style=${page}/page.css
            -P ${CMAKE_CURRENT_LIST_FILE}
    DEPENDS ${WB_CHART_JS} ${WB_CHART_JS_LICENCE} ${scripts} ${page}/page.css
            ${CMAKE_CURRENT_LIST_FILE}
    VERBATIM)
  target_sources(wirebench_core PRIVATE ${assets})
  return()
endif()

set(source "#include \"report/assets.h\"\n")
foreach(name chart_library chart_licence page_script page_style)
  set(bytes "")
  foreach(path IN LISTS ${name})
    file(READ "${path}" part HEX)
    string(APPEND bytes "${part}")
  endforeach()
  string(REGEX REPLACE "(................................)" "\\1\n" bytes "${bytes}")
  string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${bytes}")
  string(APPEND source "const unsigned char wb_asset_${name}[] = {\n${bytes}0};\n")
endforeach()
file(WRITE "${OUT}" "${source}")
