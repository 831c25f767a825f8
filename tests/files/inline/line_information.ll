define internal i32 @twice(i32 %x) !dbg !3 {
  %sum = add i32 %x, %x, !dbg !5
  ret i32 %sum, !dbg !5
}

define i32 @caller(i32 %a) !dbg !4 {
  %result = call i32 @twice(i32 %a), !dbg !6
  ret i32 %result, !dbg !6
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "twice.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "twice", file: !1, line: 1, type: !7, spFlags: DISPFlagDefinition, unit: !0)
!4 = distinct !DISubprogram(name: "caller", file: !1, line: 4, type: !7, spFlags: DISPFlagDefinition, unit: !0)
!5 = !DILocation(line: 2, scope: !3)
!6 = !DILocation(line: 5, scope: !4)
!7 = !DISubroutineType(types: !{})
