// The iCEBreaker around the chip. The pin numbers are the schematic's, not the build's, so a
// bitstream that uses a wrong one fails.
module harness (
    input clk, rx,
    output tx,
    output [23:0] flash_address,
    input [7:0] flash_byte,
    output [7:0] leds
);
    wire green_n, red_n, select_n, clock, copi, cipo;
    assign leds[1:0] = ~{red_n, green_n};
    assign leds[7] = 0;
    chip fpga (
        .pin_35(clk), .pin_6(rx), .pin_9(tx), .pin_37(green_n), .pin_11(red_n),
        .pin_26(leds[2]), .pin_27(leds[3]), .pin_25(leds[4]), .pin_23(leds[5]), .pin_21(leds[6]),
        .pin_16(select_n), .pin_15(clock), .pin_14(copi), .pin_17(cipo)
    );
    flash_chip flash (
        .clk(clk), .rst(1'b0), .address(flash_address), .content(flash_byte),
        .pins__select(~select_n), .pins__clock(clock), .pins__copi(copi), .pins__cipo(cipo)
    );
endmodule
