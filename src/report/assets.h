/* The files that every HTML report carries. cmake/ReportAssets.cmake defines them. */
#ifndef WB_REPORT_ASSETS_H
#define WB_REPORT_ASSETS_H

/* Each is text with a terminator. */
extern const unsigned char wb_asset_chart_library[];
extern const unsigned char wb_asset_chart_licence[];
extern const unsigned char wb_asset_page_script[];
extern const unsigned char wb_asset_page_style[];

#endif
